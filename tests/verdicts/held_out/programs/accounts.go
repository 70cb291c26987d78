// An HTTP service that stretches a password for every request. usage: ADDRESS
package main

import (
	"crypto/sha512"
	"fmt"
	"log"
	"net/http"
	"os"
)

//go:noinline
func stretchPassword(password string) [64]byte {
	key := sha512.Sum512([]byte(password))
	for round := 0; round < 12000; round++ {
		key = sha512.Sum512(key[:])
	}
	return key
}

func login(writer http.ResponseWriter, request *http.Request) {
	fmt.Fprintf(writer, "%x\n", stretchPassword(request.URL.Path))
}

func main() {
	log.Fatal(http.ListenAndServe(os.Args[1], http.HandlerFunc(login)))
}
