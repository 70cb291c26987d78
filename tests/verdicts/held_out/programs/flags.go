// Serves feature flags, which it keeps fresh from a peer. usage: PORT_FILE PEER_PORT
package main

import (
	"bufio"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

type store struct {
	lock  sync.RWMutex
	flags map[string]string
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func (s *store) evaluateFlag(name string) string {
	s.lock.RLock()
	defer s.lock.RUnlock()
	return s.flags[name]
}

func downloadRules(peer net.Conn) string {
	fmt.Fprintln(peer, "slow rules")
	rules, err := bufio.NewReader(peer).ReadString('\n')
	must(err)
	return rules
}

func (s *store) refreshFlags(peer net.Conn) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.flags["/checkout"] = downloadRules(peer)
}

func logExposure() {
	time.Sleep(2 * time.Millisecond)
}

func heartbeat() {
	for range time.Tick(100 * time.Millisecond) {
		must(os.WriteFile("alive", nil, 0o600))
	}
}

func main() {
	peer, err := net.Dial("tcp", "127.0.0.1:"+os.Args[2])
	must(err)
	s := &store{flags: map[string]string{}}
	go heartbeat()
	go func() {
		for {
			time.Sleep(25 * time.Millisecond)
			s.refreshFlags(peer)
		}
	}()
	http.HandleFunc("/", func(writer http.ResponseWriter, request *http.Request) {
		fmt.Fprint(writer, s.evaluateFlag(request.URL.Path))
		logExposure()
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	must(os.WriteFile(os.Args[1], []byte(fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)), 0o600))
	must(http.Serve(listener, nil))
}
