// A shop's front end, which asks a back end for stock and for shipping prices.
// usage: PORT_FILE [BACK_END_PORT]. With no port, it is the back end.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func get(path string) string {
	response, err := client.Get("http://127.0.0.1:" + os.Args[2] + path)
	must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(err)
	return string(body)
}

func checkStock(item string) bool {
	return get("/stock?item="+item) != "0"
}

func quoteShipping(item string) string {
	return get("/shipping?item=" + item)
}

func showBasket(writer http.ResponseWriter, request *http.Request) {
	if checkStock("kettle") {
		fmt.Fprintln(writer, quoteShipping("kettle"))
	}
}

func sendReceipts(receipts <-chan string) {
	for receipt := range receipts {
		log.Print(receipt)
	}
}

func answerAfter(delay time.Duration) http.HandlerFunc {
	return func(writer http.ResponseWriter, request *http.Request) {
		time.Sleep(delay)
		fmt.Fprint(writer, 7)
	}
}

func main() {
	if len(os.Args) == 2 {
		http.Handle("/stock", answerAfter(6*time.Millisecond))
		http.Handle("/shipping", answerAfter(110*time.Millisecond))
	} else {
		http.HandleFunc("/basket", showBasket)
		receipts := make(chan string)
		for i := 0; i < 40; i++ {
			go sendReceipts(receipts)
		}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	must(os.WriteFile(os.Args[1], []byte(fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)), 0o600))
	must(http.Serve(listener, nil))
}
