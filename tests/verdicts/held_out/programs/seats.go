// Books seats through a database/sql pool of two connections. usage: PORT_FILE PEER_PORT
package main

import (
	"bufio"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

// A driver whose statements are lines sent to the peer.
type link struct{ net.Conn }

func (link) Prepare(string) (driver.Stmt, error) { return nil, errors.New("not supported") }
func (link) Begin() (driver.Tx, error)           { return nil, errors.New("not supported") }

func (link) Open(address string) (driver.Conn, error) {
	peer, err := net.Dial("tcp", address)
	return link{peer}, err
}

func (l link) Exec(statement string, _ []driver.Value) (driver.Result, error) {
	fmt.Fprintln(l.Conn, statement)
	_, err := bufio.NewReader(l.Conn).ReadString('\n')
	return driver.RowsAffected(1), err
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func verifyTicket() {
	time.Sleep(5 * time.Millisecond)
}

func reserveSeat(pool *sql.DB) {
	_, err := pool.ExecContext(context.Background(), "slow UPDATE seats SET taken = true")
	must(err)
}

func watchPool(pool *sql.DB) {
	for range time.Tick(500 * time.Millisecond) {
		fmt.Println(pool.Stats().WaitCount, "waits")
	}
}

func main() {
	sql.Register("lines", link{})
	pool, err := sql.Open("lines", "127.0.0.1:"+os.Args[2])
	must(err)
	pool.SetMaxOpenConns(2)
	pool.SetConnMaxLifetime(time.Hour)
	go watchPool(pool)
	http.HandleFunc("/book", func(writer http.ResponseWriter, request *http.Request) {
		verifyTicket()
		reserveSeat(pool)
		fmt.Fprintln(writer, "booked")
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	must(os.WriteFile(os.Args[1], []byte(fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)), 0o600))
	must(http.Serve(listener, nil))
}
