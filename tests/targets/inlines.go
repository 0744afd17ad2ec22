// Spins under an inlined call.
package main

//go:noinline
func spin(count int) (sum int) {
	for i := 0; i < count; i++ {
		sum += i * i % 7
	}
	return sum
}

func inlined(count int) int {
	return spin(count) + 1 // the inlined call
}

func main() {
	println(inlined(100000000))
}
