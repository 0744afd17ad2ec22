# shellcheck shell=sh
cat > Work.java <<'END'
import java.util.*;
import java.util.stream.*;

public class Work {
    static long sum;

    static synchronized void add(int value) { sum += value; }

    static int length(String text) {
        try { return text.length(); } catch (NullPointerException e) { return 0; }
    }

    public static void main(String[] arguments) {
        IntStream.range(0, 40).parallel().forEach(round -> {
            Map<Integer, String> map = new TreeMap<>();
            for (int i = 0; i < 50000; i++) map.put(i * 31 % 9973, i % 500 == 0 ? null : "v" + i);
            map.values().forEach(text -> add(length(text)));
        });
        System.out.println(sum);
    }
}
END
java -Xmx128m -XX:+PreserveFramePointer Work.java
