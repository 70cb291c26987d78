// Several goroutines encode and sort, with the collector and the scheduler busy beside them.
package main

import (
	"encoding/json"
	"sort"
	"strconv"
	"time"
)

func serve(done chan int) {
	size := 0
	for start := time.Now(); time.Since(start) < 5*time.Second; {
		orders := map[string][]int{}
		for i := 0; i < 300; i++ {
			orders[strconv.Itoa(i*7919)] = []int{i, size}
		}
		text, _ := json.Marshal(orders)
		sort.Slice(text, func(a, b int) bool { return text[a] < text[b] })
		size += len(text)
	}
	done <- size
}

func main() {
	done := make(chan int)
	for i := 0; i < 4; i++ {
		go serve(done)
	}
	for i := 0; i < 4; i++ {
		<-done
	}
}
