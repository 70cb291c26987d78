// A game lobby that ranks its players, while many of them are connected and silent.
// usage: PORT_FILE
package main

import (
	"bufio"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

var scores = make([]int, 3000)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func rankPlayers() []int {
	ranks := make([]int, len(scores))
	for player, own := range scores {
		for _, other := range scores {
			if other > own {
				ranks[player]++
			}
		}
	}
	return ranks
}

func showLeaders(writer http.ResponseWriter, request *http.Request) {
	fmt.Fprintln(writer, rankPlayers()[:10])
}

func readChat(player net.Conn) {
	for lines := bufio.NewScanner(player); lines.Scan(); {
		log.Print(lines.Text())
	}
}

func keepAlive(player net.Conn) {
	for range time.Tick(30 * time.Second) {
		fmt.Fprintln(player, "ping")
	}
}

func main() {
	for player := range scores {
		scores[player] = player * 7919 % 10007
	}
	chat, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	for i := 0; i < 300; i++ {
		far, err := net.Dial("tcp", chat.Addr().String())
		must(err)
		near, err := chat.Accept()
		must(err)
		go readChat(near)
		go keepAlive(far)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	must(os.WriteFile(os.Args[1], []byte(fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)), 0o600))
	must(http.Serve(listener, http.HandlerFunc(showLeaders)))
}
