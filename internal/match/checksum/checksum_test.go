package checksum

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"html"
	"strconv"
	"strings"
	"testing"

	"provenflow/internal/model/tree"
)

func message(body string, headers ...string) tree.Node {
	return tree.Obj(tree.Strings(headers).As("header"), tree.Str(body).As("body"))
}

func crc(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

func md5Hex(text string) string { return fmt.Sprintf("%x", md5.Sum([]byte(text))) }

// Each server is played twice. What a replay makes of its first answer must equal its second.
func TestRefresh(t *testing.T) {
	encode := base64.StdEncoding.EncodeToString
	for why, server := range map[string]func(id string) (request, reply tree.Node){
		"every algorithm and spelling, over the body": func(id string) (_, _ tree.Node) {
			body := `{"id": "` + id + `"}`
			castagnoli := binary.BigEndian.AppendUint32(nil, crc32.Checksum([]byte(body), crc32.MakeTable(crc32.Castagnoli)))
			short, middle, long := md5.Sum([]byte(body)), sha1.Sum([]byte(body)), sha256.Sum256([]byte(body))
			return message(""), message(body, fmt.Sprint(crc(body)), fmt.Sprintf("%08x", crc(body)), "crc32c="+encode(castagnoli)+",md5="+encode(short[:]),
				`W/"`+md5Hex(body)+`"`, encode(middle[:]), "sha-256=:"+encode(long[:])+":", fmt.Sprintf("sha256:%X", long))
		},
		"over the request's body": func(id string) (_, _ tree.Node) {
			return message("file " + id), message("", `"`+md5Hex("file "+id)+`"`)
		},
		"over a field of the request, and under a checksum of the body": func(id string) (_, _ tree.Node) {
			sent := `{"order": "` + id + `"}`
			fields := []string{`"Queue": "q"`, `"MessageBody": ` + strconv.Quote(sent)}
			if id == "order-22" {
				fields[0], fields[1] = fields[1], fields[0]
			}
			body := `{"MD5OfMessageBody": "` + md5Hex(sent) + `"}`
			return message("{" + strings.Join(fields, ", ") + "}"), message(body, fmt.Sprint(crc(body)))
		},
		"over a field of an XML reply": func(id string) (_, _ tree.Node) {
			sent := `{"order": "` + id + `"}`
			return message(""), message("<M><Body>" + html.EscapeString(sent) + "</Body><MD5OfBody>" + md5Hex(sent) + "</MD5OfBody></M>")
		},
		"a checksum that was wrong stays wrong": func(id string) (_, _ tree.Node) {
			return message(id), message(id, md5Hex("other"), "1234567890", "x"+md5Hex("order-1"), "a==")
		},
	} {
		recordedRequest, recordedReply := server("order-1")
		liveRequest, want := server("order-22")
		liveReply := recordedReply.Rewrite(strings.NewReplacer("order-1", "order-22").Replace)
		if got := Refresh(recordedRequest, recordedReply, liveRequest, liveReply); !got.Equal(want) {
			t.Errorf("%s: got\n%s, want\n%s", why, got, want)
		}
	}
}

func TestNoChangeCostsNoMemory(t *testing.T) {
	request, reply := message("a"), message("b", md5Hex("a"))
	if n := testing.AllocsPerRun(10, func() { Refresh(request, reply, request, reply) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
