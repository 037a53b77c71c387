package codec

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"provenflow/internal/model/tree"
)

func sniffZip(text string) bool { return strings.HasPrefix(text, "PK\x03\x04") }

func readZip(r *reader) tree.Node {
	const endSize = 22 // of the last record, without its comment
	text := r.rest()
	in := must(zip.NewReader(strings.NewReader(text), int64(len(text))))
	need(strings.HasPrefix(text[len(text)-endSize-len(in.Comment):], "PK\x05\x06"))
	files, contents := make([]tree.Node, len(in.File)), make([]string, len(in.File))
	for i, f := range in.File {
		r.enter()
		contents[i] = r.expand(must(f.Open()))
		r.member(&f.Name)
		r.member(&contents[i])
		f.Extra = withoutExtras(f.Extra, zip64Extra) // the writer adds its own
		files[i] = tree.Obj(
			tree.Str(f.Mode().String()).As("mode"),
			optional("comment", f.Comment),
			optional("extra", string(withoutExtras(f.Extra, ntfsTimes, unixTimes, oldUnixTimes))),
			tree.Str(contents[i]).As("content"),
		).As(r.key(tree.Str(f.Name)))
		r.leave()
	}
	r.pack = func() (string, error) {
		var out strings.Builder
		w := zip.NewWriter(&out)
		for i, f := range in.File {
			f.Modified = time.Time{} // so that the header's own time is written, and no second one
			member, err := w.CreateHeader(&f.FileHeader)
			if err == nil {
				_, err = io.WriteString(member, contents[i])
			}
			if err != nil {
				return "", err
			}
		}
		err := errors.Join(w.SetComment(in.Comment), w.Close())
		return out.String(), err
	}
	return ordered(files).With(optional("(comment)", in.Comment))
}

// Ids of a zip entry's extra fields.
const (
	zip64Extra   = 0x0001
	ntfsTimes    = 0x000a
	unixTimes    = 0x5455
	oldUnixTimes = 0x5855
)

func withoutExtras(extra []byte, ids ...uint64) (kept []byte) {
	for fields := (reader{text: string(extra)}); !fields.done(); {
		start := fields.at
		id := fields.littleEndian(2)
		fields.take(int(fields.littleEndian(2)))
		if !slices.Contains(ids, id) {
			kept = append(kept, extra[start:fields.at]...)
		}
	}
	return kept
}

func sniffTar(text string) bool {
	const block, magic = 512, 257
	return len(text) >= 2*block && len(text)%block == 0 && strings.HasPrefix(text[magic:], "ustar")
}

func readTar(r *reader) tree.Node {
	type entry struct {
		*tar.Header
		content string
	}
	var entries []*entry
	var files []tree.Node
	rest := strings.NewReader(r.rest())
	for in := tar.NewReader(rest); ; {
		header, err := in.Next()
		if err == io.EOF {
			break
		}
		need(err == nil)
		e := &entry{header, r.expand(in)}
		r.member(&e.Name)
		r.member(&e.content)
		entries, files = append(entries, e), append(files, tarEntry(header, e.content).As(r.key(tree.Str(e.Name))))
	}
	need(strings.Trim(r.text[len(r.text)-rest.Len():], "\x00") == "")
	r.pack = func() (string, error) {
		var out strings.Builder
		w := tar.NewWriter(&out)
		for _, e := range entries {
			e.Size = int64(len(e.content))
			if e.Format == tar.FormatUSTAR {
				e.Format = tar.FormatPAX // the same, unless a name no longer fits
			}
			err := w.WriteHeader(e.Header)
			if err == nil {
				_, err = io.WriteString(w, e.content)
			}
			if err != nil {
				return "", err
			}
		}
		err := w.Close()
		return out.String(), err
	}
	return ordered(files)
}

func tarEntry(h *tar.Header, content string) tree.Node {
	records := maps.Clone(h.PAXRecords)
	for _, name := range []string{"mtime", "atime", "ctime", "LIBARCHIVE.creationtime", "path", "size"} {
		delete(records, name)
	}
	return tree.Obj(
		tree.Str(string(rune(h.Typeflag))).As("type"),
		tree.Str(strconv.FormatInt(h.Mode, 8)).As("mode"),
		tree.Str(fmt.Sprintf("%s(%d):%s(%d)", h.Uname, h.Uid, h.Gname, h.Gid)).As("owner"),
		optional("link", h.Linkname),
		optional("device", strings.TrimPrefix(fmt.Sprintf("%d,%d", h.Devmajor, h.Devminor), "0,0")),
		tree.StringMap(records).OmitEmpty().As("records"),
		tree.Str(content).As("content"),
	)
}
