package container

import (
	"encoding/binary"
	"encoding/json"
	"testing"
)

// received is what one side makes of the bytes that the other sends before it leaves.
func received(t *testing.T, data []byte) (message, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		t.Fatal(err)
	}
	defer ours.Close()
	go func() {
		theirs.Write(data)
		theirs.Close()
	}()
	return (&channel{UnixConn: ours}).receive()
}

func framed(body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

// Whatever is taken for a message reads the same when it is sent again.
func FuzzReceive(f *testing.F) {
	f.Add(framed([]byte(`{"Op":"start","Argv":["a"],"Chain":["AA=="],"Duration":1,"To":{},"Machine":{},"Notes":{}}`)))
	f.Add(framed([]byte(`{"Failure":{"Text":"refused","Errno":111}}`)))
	f.Add([]byte("\xff\xff\xff\xff{}"))
	f.Add([]byte("\x00\x00\x00\x09{}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := received(t, data)
		if err != nil {
			return
		}
		if size := binary.BigEndian.Uint32(data); int(size) > len(data)-4 {
			t.Fatalf("%d bytes were taken for a message of %d", len(data)-4, size)
		}
		first, _ := json.Marshal(m)
		m, err = received(t, framed(first))
		if second, _ := json.Marshal(m); err != nil || string(second) != string(first) {
			t.Fatalf("%s became %s (%v)", first, second, err)
		}
	})
}
