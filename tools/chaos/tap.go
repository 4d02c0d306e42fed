//go:build linux

package main

import (
	"net"
	"regexp"
)

// coldMark is in every row that is never written again, and names its table.
var coldMark = regexp.MustCompile(`cold<(\w+)>`)

// copied finds the table of a COPY.
var copied = regexp.MustCompile(`(?s)COPY \(.*?"public"\."(\w+)"`)

// tap listens in on the traffic to the source, so that what is read is known without asking the product.
type tap struct {
	net.Listener
	server func() string
	// onCopy is called before a COPY is passed on, with a channel that closes when its connection ends.
	onCopy func(table string, ended <-chan struct{})
	// onCold is called with the tables whose cold rows the source has sent.
	onCold func(tables []string)
}

func (t *tap) start() (err error) {
	if t.Listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	go func() {
		for {
			client, err := t.Accept()
			if err != nil {
				return
			}
			go t.serve(client)
		}
	}()
	return nil
}

func (t *tap) serve(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", t.server())
	if err != nil {
		return
	}
	ended := make(chan struct{})
	defer close(ended)
	go func() {
		defer server.Close()
		relay(server, client, func(data []byte) {
			if match := copied.FindSubmatch(data); match != nil {
				t.onCopy(string(match[1]), ended)
			}
		})
	}()
	// A mark that straddles two reads is missed, but a full read sends hundreds.
	relay(client, server, func(data []byte) {
		var tables []string
		for _, match := range coldMark.FindAllSubmatch(data, -1) {
			tables = append(tables, string(match[1]))
		}
		if tables != nil {
			t.onCold(tables)
		}
	})
}

func relay(to, from net.Conn, see func([]byte)) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		see(buffer[:n])
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
