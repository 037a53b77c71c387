# samples.py ID UUID MICROSECONDS NUMBER prints a name and an encoded value, in hex, on each line.
# With no arguments it reads such lines, and prints what Python's own decoders find in them.
import base64, collections, datetime, email, email.message, email.policy, gzip, io, json, pickle, sys, tarfile, uuid, zipfile, zlib

if len(sys.argv) == 1:
    for name, data in (line.split() for line in sys.stdin):
        data = bytes.fromhex(data)
        if name == "zip":
            z = zipfile.ZipFile(io.BytesIO(data))
            print([(i.filename, i.external_attr, z.read(i)) for i in z.infolist()], z.comment)
        elif name in ("tar", "tgz"):
            t = tarfile.open(fileobj=io.BytesIO(data))
            print([(i.name, i.mode, t.extractfile(i).read()) for i in t])
        elif name == "mail":
            m = email.message_from_bytes(data, policy=email.policy.default)
            print(m["Subject"], [p.get_content() for p in m.walk() if not p.is_multipart()])
        elif name == "zlib":
            print(pickle.loads(zlib.decompress(data)))
        else:
            sys.exit("no decoder for " + name)
    sys.exit()

id, unique, number = sys.argv[1], uuid.UUID(sys.argv[2]), int(sys.argv[4])
at = datetime.datetime(1970, 1, 1) + datetime.timedelta(microseconds=int(sys.argv[3]))

def show(name, data):
    print(name, (data.encode() if isinstance(data, str) else data).hex())

class Cart:
    pass

cart = Cart()
cart.owner, cart.itself = id, cart
value = {"id": id, "again": id, "é\n€😀": [number, -number, number + .5, None, True], 7: (id.encode(), unique.bytes), "uuid": unique,
         "at": at, "cart": cart, "tags": {1, 2}, "ordered": collections.OrderedDict(b=1, a=2)}
for protocol in range(6):
    show(f"pickle{protocol}", pickle.dumps(value, protocol))
show("frames", pickle.dumps([id, "x" * 70000, id + "!"], 4))
show("celery", json.dumps({"body": base64.b64encode(json.dumps([[id], {}]).encode()).decode(), "id": id}))
show("lines", base64.encodebytes(json.dumps({"id": id, "pad": "x" * 80}).encode()))
show("url", base64.urlsafe_b64encode(json.dumps([id, "???>>>???"]).encode()))
show("zlib", zlib.compress(pickle.dumps([id]), 1))

out = io.BytesIO()
with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as z:
    z.comment = b"sheet"
    z.writestr(zipfile.ZipInfo("mimetype", at.timetuple()), "text/plain")
    z.writestr(id + ".xml", f"<c><v>{number}</v></c>")
show("zip", out.getvalue())

out = io.BytesIO()
with tarfile.open(fileobj=out, mode="w") as t:
    entry = tarfile.TarInfo(id + ".txt")
    entry.size, entry.mtime = len(id), at.timestamp()
    t.addfile(entry, io.BytesIO(id.encode()))
show("tar", out.getvalue())
show("tgz", gzip.compress(out.getvalue(), mtime=int(at.timestamp())))

mail = email.message.EmailMessage(email.policy.SMTP)
mail["Subject"] = "Für " + id
mail.set_content("Grüße, " + id, cte="quoted-printable")
mail.add_attachment(id.encode() * 9, "application", "octet-stream", filename="a.bin")
show("mail", mail.as_bytes())
