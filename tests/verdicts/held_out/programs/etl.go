// A pipeline of goroutines with a slow middle stage, beside 300 idle ones.
package main

import "fmt"

//go:noinline
func parseRecord(state uint64) uint64 {
	for i := 0; i < 800_000; i++ {
		state = state*2862933555777941757 + 3
	}
	return state
}

//go:noinline
func geocodeRecord(state uint64) uint64 {
	for i := 0; i < 6_000_000; i++ {
		state = state*2862933555777941757 + 5
	}
	return state
}

func main() {
	never := make(chan struct{})
	for i := 0; i < 300; i++ {
		go func() { <-never }()
	}
	parsed, located := make(chan uint64, 4), make(chan uint64, 4)
	go func() {
		for i := uint64(0); i < 220; i++ {
			parsed <- parseRecord(i)
		}
		close(parsed)
	}()
	go func() {
		for record := range parsed {
			located <- geocodeRecord(record)
		}
		close(located)
	}()
	var sum uint64
	for record := range located {
		sum += record
	}
	fmt.Println(sum)
}
