// Asks two replicas for each suggestion, and takes the first answer. It makes its own load.
package main

import (
	"fmt"
	"runtime"
	"time"
)

func askReplica(replica int, prefix string, answers chan<- string) {
	time.Sleep(time.Duration(1+replica) * time.Millisecond)
	answers <- fmt.Sprint(prefix, replica)
}

// Nothing receives the second answer.
func firstAnswer(prefix string) string {
	answers := make(chan string)
	for replica := 0; replica < 2; replica++ {
		go askReplica(replica, prefix, answers)
	}
	return <-answers
}

func serveQueries(queries <-chan string) {
	for prefix := range queries {
		firstAnswer(prefix)
	}
}

func watchShard(changed <-chan struct{}) {
	for range changed {
		fmt.Println("shard changed")
	}
}

func reportHealth() {
	for range time.Tick(500 * time.Millisecond) {
		fmt.Println(runtime.NumGoroutine(), "goroutines")
	}
}

func main() {
	queries, changed := make(chan string), make(chan struct{})
	for i := 0; i < 8; i++ {
		go serveQueries(queries)
	}
	for i := 0; i < 300; i++ {
		go watchShard(changed)
	}
	go reportHealth()
	for range time.Tick(4 * time.Millisecond) {
		queries <- "ket"
	}
}
