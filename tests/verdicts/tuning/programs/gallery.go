// A pipeline of three goroutines, of which the second is the slowest.
package main

import "time"

//go:noinline
func decodeImage(image int) int {
	for start := time.Now(); time.Since(start) < time.Millisecond; {
		for i := 0; i < 30000; i++ {
			image = image*31 + i
		}
	}
	return image
}

//go:noinline
func sharpenImage(image int) int {
	for start := time.Now(); time.Since(start) < 6*time.Millisecond; {
		for i := 0; i < 30000; i++ {
			image = image*37 + i
		}
	}
	return image
}

func main() {
	decoded, sharpened := make(chan int, 4), make(chan int, 4)
	go func() {
		for image := 0; image < 300; image++ {
			decoded <- decodeImage(image)
		}
		close(decoded)
	}()
	go func() {
		for image := range decoded {
			sharpened <- sharpenImage(image)
		}
		close(sharpened)
	}()
	total := 0
	for image := range sharpened {
		total += image
	}
	println(total)
}
