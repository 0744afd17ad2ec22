// Spins in goroutines, and reads the clock, which Go does on the scheduler's stack.
package main

import "time"

//go:noinline
func spin(count int) (sum int) {
	for i := 0; i < count; i++ {
		sum += i * i % 7
	}
	return sum
}

//go:noinline
func readClock() {
	for i := 0; i < 1000; i++ {
		time.Now()
	}
}

func work(done chan bool) {
	for i := 0; i < 1500; i++ {
		spin(50000)
		readClock()
	}
	done <- true
}

func main() {
	done := make(chan bool)
	go work(done)
	go work(done)
	<-done
	<-done
}
