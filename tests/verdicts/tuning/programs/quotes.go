// An HTTP server whose handler computes under a mutex. It writes its port to the file `port`.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
)

var (
	mutex sync.Mutex
	total uint64
)

//go:noinline
func priceBasket(sum uint64) uint64 {
	for i := uint64(0); i < 2000000; i++ {
		sum = sum*sum + i
	}
	return sum
}

func serveQuote(response http.ResponseWriter, _ *http.Request) {
	mutex.Lock()
	total = priceBasket(total)
	quote := total
	mutex.Unlock()
	fmt.Fprintln(response, quote)
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	port := fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	if err := os.WriteFile("port", []byte(port), 0o644); err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.Serve(listener, http.HandlerFunc(serveQuote)))
}
