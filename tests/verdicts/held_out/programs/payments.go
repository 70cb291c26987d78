// Takes payments from its own clients, and passes each to one goroutine that keeps an audit trail.
package main

import (
	"fmt"
	"log"
	"os"
	"time"
)

var (
	trail   = make(chan int, 8)
	counts  = make(chan int, 1024)
	refunds = make(chan int)
)

func screenForFraud() {
	time.Sleep(8 * time.Millisecond)
}

func submitAudit(payment int) {
	trail <- payment
}

func takePayment(payment int) {
	screenForFraud()
	submitAudit(payment)
	counts <- 1
}

// The archive accepts only so many entries a second.
func archiveEntry(archive *os.File, payment int) {
	fmt.Fprintln(archive, "paid", payment)
	time.Sleep(12 * time.Millisecond)
}

func keepTrail(archive *os.File) {
	for payment := range trail {
		archiveEntry(archive, payment)
	}
}

func issueRefunds() {
	for payment := range refunds {
		log.Println("refunded", payment)
	}
}

func runClient(payment int) {
	for ; ; payment++ {
		takePayment(payment)
	}
}

func main() {
	archive, err := os.Create("audit.log")
	if err != nil {
		log.Fatal(err)
	}
	go keepTrail(archive)
	for i := 0; i < 64; i++ {
		go issueRefunds()
	}
	for i := 0; i < 20; i++ {
		go runClient(i * 1000000)
	}
	total, report := 0, time.Tick(250*time.Millisecond)
	for {
		select {
		case count := <-counts:
			total += count
		case <-report:
			fmt.Println(total, "payments")
		}
	}
}
