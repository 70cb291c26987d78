// A shop's HTTP service, with its load. The first argument says which part is slow.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

type shop struct {
	mutex  sync.Mutex
	audits chan string
	slow   string
	prices string
}

var rates sync.RWMutex

func burn(length time.Duration) {
	for end := time.Now().Add(length); time.Now().Before(end); {
	}
}

func get(url string) {
	if response, err := http.Get(url); err == nil {
		io.Copy(io.Discard, response.Body)
		response.Body.Close()
	}
}

func (s *shop) fetchPrice() { get(s.prices) }
func writeJournal()         { time.Sleep(5 * time.Millisecond) }
func checksum()             { burn(2 * time.Millisecond) }
func downloadRates()        { time.Sleep(150 * time.Millisecond) }
func storeAudit(string)     { time.Sleep(4 * time.Millisecond) }
func renderPage()           { burn(3 * time.Millisecond) }
func notify(done chan bool) { <-done }

func (s *shop) reserve() {
	s.mutex.Lock()
	switch s.slow {
	case "journal":
		writeJournal()
	case "checksum":
		checksum()
	}
	s.mutex.Unlock()
}

func convert() {
	rates.RLock()
	rates.RUnlock()
}

func refreshRates() {
	for {
		rates.Lock()
		downloadRates()
		rates.Unlock()
		time.Sleep(100 * time.Millisecond)
	}
}

func (s *shop) auditor() {
	for entry := range s.audits {
		if s.slow == "audit" {
			storeAudit(entry)
		}
	}
}

func (s *shop) ServeHTTP(http.ResponseWriter, *http.Request) {
	time.Sleep(time.Millisecond)
	convert()
	s.reserve()
	s.audits <- "order"
	switch s.slow {
	case "prices":
		s.fetchPrice()
	case "render":
		renderPage()
	case "leak":
		go notify(make(chan bool))
	}
}

func heartbeat() {
	for {
		time.Sleep(200 * time.Millisecond)
	}
}

func main() {
	s := &shop{audits: make(chan string, 8), slow: os.Args[1], prices: os.Getenv("PRICES")}
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	url := "http://" + listener.Addr().String()
	http.DefaultTransport.(*http.Transport).MaxIdleConnsPerHost = 64
	switch s.slow {
	case "back-end":
		fmt.Println(url)
		http.Serve(listener, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			time.Sleep(40 * time.Millisecond)
		}))
	case "rates":
		go refreshRates()
	}
	go heartbeat()
	go s.auditor()
	for i := 0; i < 500; i++ {
		go func() { <-make(chan int) }()
	}
	for i := 0; i < 12 && s.slow != "nothing"; i++ {
		go func() {
			for pace := time.NewTicker(10 * time.Millisecond); ; <-pace.C {
				get(url)
			}
		}()
	}
	fmt.Println(url)
	http.Serve(listener, s)
}
