# shellcheck shell=sh
# The compiler is itself an OCaml program, whose collector walks the stack.
cat > maps.ml <<'END'
module M = Map.Make (Int)
let rec depth n = if n = 0 then raise Exit else 1 + depth (n - 1)
let () =
  let map = ref M.empty in
  for i = 1 to 600_000 do
    map := M.add (i * 7919 mod 100_003) (string_of_int i) !map;
    try ignore (depth (i mod 50)) with Exit -> ()
  done;
  Printf.printf "%d\n" (M.fold (fun _ text sum -> sum + int_of_string text) !map 0)
END
ocamlopt -g maps.ml -o maps
./maps
