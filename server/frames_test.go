package server

import (
	"bytes"
	"errors"
	"io"
	"testing"
)

func FuzzFramesAreReadToTheEndAndSurviveWriting(f *testing.F) {
	for _, seed := range []string{
		"Content-Length: 2\r\n\r\n{}", "\ncontent-length:1\nContent-Type: x\n\n{}Content-Length: 0\r\n\r\n", "{}\n",
		"Content-Length: -1\r\n\r\n", "Content-Length: 67108865\r\n\r\n{", "Content-Length: 99999999999999999999\r\n\r\n", "Content-Length: 9\r\n\r\n{}",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		var written bytes.Buffer
		_ = (&frameWriter{out: &written}).write(input)
		if body, err := newFrameReader(&written).read(); err != nil || !bytes.Equal(body, input) {
			t.Errorf("it came back as %q, %v", body, err)
		}
		reader := newFrameReader(bytes.NewReader(input))
		for range len(input) + 1 {
			body, err := reader.read()
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				return
			}
			if _, skipped := errors.AsType[*badFrame](err); !skipped && (err != nil || !bytes.Contains(input, body)) {
				t.Fatalf("read %q, %v", body, err)
			}
		}
		t.Error("the reader never came to the end")
	})
}
