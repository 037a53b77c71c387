// Package sensitive answers "is this a secret?" for a recording, for the calls of a replay,
// for what is shown, and for the app's command and settings.
//
// All that it knows is the table in this file, which is plain data. The other files apply it.
package sensitive

// byName says what a name tells of its value. The first row that fits gives the kind, and the first
// with a shape gives that. A name is compared in lower case, without its punctuation and final digits.
//
// Stored sets depend on two things here. The rows that are withheld say how a call is written, so they never
// change. And a short value is revealed by its field's name, so a name that marks a secret always will.
var byName = []nameRule{
	// In the app's environment, command and config files, most keys open something.
	{only: inSettings, kind: Plain, pattern: re(`^(?:OLD)?PWD$`)},
	{only: inSettings, kind: Vague, pattern: re(`(?i)(?:` + lookUps + `).*[_.-]key_?\d*$`), unless: re(`(?i)(?:api|access|secret|private)[_.-]?key_?\d*$`)},
	{only: inSettings, kind: Token, pattern: re(`(?i)(?:_|^-|^-.*[.-])(?:key|pass)_?\d*$|token$`)},
	{only: inSettings, kind: Token, ends: "basicauth redisauth rediscliauth neo4jauth"},

	{only: inCookies, kind: Token, pattern: re(`(?i)sess|sid$|auth`)},

	// Passwords.
	{kind: Password, qualified: Password, withheld: Always, ends: "password passwd"},
	{kind: Password, qualified: Password, withheld: Always, is: "pwd"},
	{kind: Password, qualified: Password, ends: "passphrase passcode pwd pw passwords"},
	{kind: Password, is: "pass", ends: "dbpass pgpass userpass smtppass mailpass ftppass serverpass adminpass rootpass loginpass authpass newpass oldpass currentpass confirmpass"},
	{kind: Password, qualified: Password, ends: "recoveryphrase seedphrase secretphrase backupphrase mnemonicphrase seedwords recoverywords securityanswer secretanswer"},

	// Tokens. With a qualifier some say less: a tokenValue may be a price.
	{kind: Token, qualified: Token, withheld: Always, ends: "secret apikey accesskey secretkey privatekey authkey appkey applicationkey licensekey subscriptionkey functionskey masterkey"},
	{kind: Token, qualified: Doubtful, withheld: Always, ends: "authorization credential credentials accesskeyid clientassertion jwt hmacsha signaturesha signaturev signatureed"},
	{kind: Token, qualified: Doubtful, withheld: Always, ends: "token", unlessHolds: cursors},
	{kind: Token, qualified: Token, ends: "passwordhash passworddigest pinhash pindigest otphash signingkey encryptionkey secretkeybase recoverycode recoverycodes backupcode backupcodes recoverykey"},
	{kind: Token, qualified: Token, ends: "otpseed mfaseed 2faseed twofactorseed authenticatorseed walletseed"},
	{kind: Token, is: "samlresponse samlassertion samlart"},

	// Secrets if they look random.
	{kind: Doubtful, qualified: Doubtful, withheld: Always, ends: "signature authentication hmac"},
	{kind: Doubtful, qualified: Doubtful, withheld: Always, is: "sig auth xauth"},
	{kind: Doubtful, ends: "sig auth session sessions sessionid sessid sessionkey codeverifier authcode authorizationcode devicecode pass tokens secrets"},
	{kind: Doubtful, ends: "apikeys accesskeys accountkey adminkey clientkey consumerkey serverkey servicekey sharedkey writekey"},
	{kind: Doubtful, is: "sid sess assertion"},
	{kind: Doubtful, pattern: re(`(?i)^x-.+-key$`), unless: re(`(?i)` + lookUps)},
	{only: inSettings, kind: Doubtful, ends: "key", unless: re(`(?i)` + lookUps)},
	{only: inSettings, kind: Doubtful, ends: "salt pepper"},

	// An API key for one service, and what to look up for another.
	{kind: Vague, is: "key keys code", unless: re(`\d\W*$`)},
	{withheld: IfRandom, pattern: re(`(?i)^(?:key|x-key|appid)$`)},

	// Secrets if they have a shape.
	{shape: pin, word: "pin pins mpin pincode pinnumber pinno puk userpin cardpin atmpin newpin oldpin"},
	{shape: code, word: "otp otps totp hotp mfa 2fa tfa twofactor onetimecode otpcode totpcode mfacode 2facode twofactorcode verificationcode verifycode " +
		"confirmationcode authcode authenticationcode authenticatorcode smscode emailcode logincode resetcode activationcode accesscode " +
		"otpattempt otpinput otptoken totptoken mfatoken 2fatoken twofactortoken recoverycode recoverycodes backupcode backupcodes scratchcode scratchcodes"},
	{shape: code, is: "code", near: re(`(?i)` + secondFactors)},
	{shape: digitCode, is: "code token", near: re(`(?i)` + secondFactors + `|verif|confirm|log_?in|sign.?in|auth(?:[^o]|$)|reset|activat|challenge|sessions?$`)},
	{shape: seed, word: "seed otpkey totpkey mfakey 2fakey authenticatorkey manualentrykey", pattern: re(`^base32$`)},
	{shape: phrase, word: "mnemonic mnemonics"},
	{shape: cvv, ends: "cvv cvc", word: "cvn cvd csc cvvcode cvccode cvvnumber cardcode securitycode verificationvalue", pattern: re(`(?i)cv2$`)},
	{shape: card, word: "card cards cardnumber cardnum cardno creditcard creditcardnumber debitcard ccnumber ccnum cc pan primaryaccountnumber"},
	{shape: iban, word: "iban ibans ibannumber"},
	{shape: ssn, ends: "ssn", word: "ssns ssnnumber socialsecurity socialsecuritynumber socialsecurityno taxid nationalid tin"},

	// What may be personal is not masked, as apps compute with it. A recording says that it is there.
	{personal: true, word: "email emails emailaddress mail phone phonenumber telephone mobile mobilenumber msisdn firstname lastname fullname surname " +
		"givenname familyname middlename maidenname cardholder cardholdername dob birthdate birthday dateofbirth street streetaddress address addressline " +
		"postcode postalcode zipcode passport passportnumber nationalid taxid driverslicense licensenumber accountnumber routingnumber ipaddress salary diagnosis"},
}

// byTable says in which columns of a table one random word is a secret, whatever they are called. The first row that fits the table applies.
var byTable = []tableRule{
	// A session's or a token's id is the credential itself. The app reads a session's data.
	{table: nameRule{word: "session sessions"}, except: re(`(?i)(?:.id|data|payload|` + otherColumns + `)$`)},
	{table: nameRule{ends: "token tokens", unlessHolds: cursors}, except: re(`(?i)(?:.id|` + otherColumns + `)$`)},
	{table: nameRule{ends: "secret secrets credential credentials apikey apikeys", word: "key keys", unless: re(`(?i)` + lookUps + `|foreign|translation`)},
		except: re(`(?i)(?:id|` + otherColumns + `)$`)},
}

const (
	// otherColumns describe a row, or refer to another.
	otherColumns = `ids|name|type|address|arn|version|fingerprint|_by|user|owner|account|agent|model|slug|title|label|scopes?|path|public_?key`
	// AnyLogin is a path near which a bare code is a secret.
	AnyLogin = "2fa"
	// secondFactors are the parts of a path near which a code with letters is no coupon.
	secondFactors = "otp|2fa|mfa|two.?factor"
	// cursors make a token a place in a list, or a name for the request, which the reply depends on.
	cursors = "page paging pagination next prev continuation cursor sync delta skip resume starting idempoten requesttoken"
	// wordNumber stands before each word of a numbered recovery phrase.
	wordNumber = `\d\d?(?:"?[.):]| -)?`
	// issuers are the first four digits of Visa, Mastercard, Mir, JCB, Discover, UnionPay and Maestro.
	issuers     = `(?:5[1-5]\d\d|2(?:22[1-9]|2[3-9]\d|[3-6]\d\d|7[0-2]\d)|` + longIssuers + `)`
	longIssuers = `(?:4\d{3}|220[0-4]|35\d\d|6011|6[245]\d\d|` + maestro + `)`
	maestro     = `(?:5018|5020|5038|5893|6304|6390|6759|676[1-37])`
	// lookUps make a key say which thing is meant.
	lookUps = "idempoten|request|dedup|cache|partition|shard|routing|object|public|sort|primary_key"
)

// The shapes of secrets that are too short or too regular to look random.
var (
	pin       = &Shape{Name: "pin", pattern: re(`^\d{4,12}$`)}
	code      = &Shape{Name: "one-time-code", pattern: re(`^(?:\d{4,8}|\d{3,4}[ +]\d{3,4}|[A-Z\d]{3,5}-[A-Z\d]{3,5}|[A-Z2-7]{16,}=*|[[:alnum:]]{0,8}(?:\d[A-Za-z]|[A-Za-z]\d)[[:alnum:]]{0,8})$`), shortest: 4}
	digitCode = &Shape{Name: code.Name, pattern: re(`^(?:\d{4,8}|\d{3}[ +-]\d{3})$`)}
	seed      = &Shape{Name: "seed", pattern: re(`^(?:[A-Z2-7]{16,}=*|[a-z2-7]{32}|[[:xdigit:]]{64,128})$`)}
	phrase    = &Shape{Name: "recovery-phrase", pattern: re(`^\pL+(?:[\s+,"]+(?:` + wordNumber + `[\s+"]*)?\pL+){11,}$`), check: checksWords}
	cvv       = &Shape{Name: "cvv", pattern: re(`^\d{3,8}$`), Personal: true}
	// A card keeps its issuer and its last four digits, as on a receipt, because apps show and store those.
	card = &Shape{Name: "card", pattern: re(`^\d(?:[ +-]?\d){11,18}$`), Personal: true, check: checksLuhn, head: 6, tail: 4}
	iban = &Shape{Name: "iban", pattern: re(`^[A-Za-z]{2}\d\d(?:[ +-]?[[:alnum:]]){11,30}$`), Personal: true, check: checksMod97, head: 12, tail: 4}
	ssn  = &Shape{Name: "ssn", pattern: re(`^\d{3}[ +-]?\d\d[ +-]?\d{4}$`), Personal: true, check: isIssuableSSN, tail: 4}

	shapes = []*Shape{pin, code, seed, phrase, cvv, card, iban, ssn}
)

// byForm finds the secrets that need no name. A pattern is tried where one of its starts is, and its group, if it has one, is the secret.
var byForm = []formRule{
	{name: "jwt", kind: Token, whole: true, starts: "eyJ", pattern: re(`^eyJ[\w-]+\.[\w-]+\.([\w-]{16,})`)},
	{name: "key", kind: Token, starts: "sk_live_|rk_live_", pattern: re(`^[sr]k_live_\w{16,}`)},
	{name: "key", kind: Token, random: true, starts: "sk_|rk_|whsec_|gh|github_pat_|glpat-|xox|npm_|shpat_|hf_|sk-",
		pattern: re(`^(?:[sr]k_test_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|npm_|shpat_|hf_|sk-)[\w-]{16,}`)},
	{name: "key", kind: Token, random: true, starts: "AKIA|ASIA|AIza|SG.|ya29.",
		pattern: re(`^(?:(?:AKIA|ASIA)[A-Z0-9]{16}\b|AIza[\w-]{35}|SG\.[\w-]{16,}\.[\w-]{16,}|ya29\.[\w-]{20,})`)},
	{name: "webhook", kind: Token, starts: "/services/T|/workflows/T|/triggers/T|/triggers/E",
		pattern: re(`^/(?:services/T[A-Z\d]+/B[A-Z\d]+|workflows/T[A-Z\d]+/A[A-Z\d]+/\d+|triggers/[TE][A-Z\d]+/\d+)/([\w-]{20,})`)},
	{name: "webhook", kind: Token, random: true, starts: "/api/webhooks/|/bot", pattern: re(`^/(?:api/webhooks/\d+/|bot\d{6,}:)([\w-]{20,})`)},
	{name: "hash", kind: Token, random: true, starts: "$2|$argon2", pattern: re(`^(?:\$2[aby]\$\d\d\$[\w./]{53}|\$argon2\w+\$[\w=,$+/]{30,})`)},
	{name: "hash", kind: Token, random: true, starts: "$P$|$H$|$S$|$1$|$5$|$6$|$y$|$apr1$", pattern: re(`^\$(?:[PHS]|(?:[156y]|apr1)(?:\$[\w./=]+){1,2})\$[\w./]{22,}`)},
	{name: "hash", kind: Token, random: true, starts: "pbkdf2|scrypt", pattern: re(`^(?:pbkdf2|scrypt)[\w:-]*\$[\w=,$+/.]{30,}`)},
	{name: "key", kind: Token, random: true, starts: "://", pattern: re(`^://(\w{16,}):?@`)}, // as in Sentry's DSN
	{name: "key", kind: Token, starts: "://", pattern: re(`^://([[:xdigit:]]{32}):?@`)},
	{name: "authorization", kind: Token, random: true, starts: "Bearer |Basic ", pattern: re(`^(?:Bearer [\w.~+/-]{16,}=*|Basic [\w+/]{8,}=*)`)},
	{name: "SAMLResponse", kind: Token, starts: "PHNhbWxwOlJlc3BvbnNl|PHNhbWwycDpSZXNwb25z", pattern: re(`^[\w+/]{200,}=*`)},
	{name: "password", kind: Password, escapes: "%", starts: "://", pattern: re(`^://[^\s:/@"'<>]*:([^\s/@"<>]+)@`)},
	// With a raw slash, what comes before that must be no port.
	{name: "password", kind: Password, escapes: "%", starts: "://", pattern: re(`^://[\w.%+~-]*:(\d*[A-Za-z][^\s/@"'<>]*/[^\s@"'<>]*)@[\w\[]`)},
	{name: "password", kind: Password, starts: "@tcp(|@unix(", behind: true, pattern: re(`(?:^|[\s"'=])[\w.-]+:([^\s"]+)$`)}, // a DSN of Go's MySQL driver
	{name: "private key", kind: Listed, whole: true, escapes: `\`, starts: "-----BEGIN ",
		pattern: re(`^-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----([^-]+)(?:-----END [A-Z ]*-----)?`)},
}

// byDigits finds the numbers that need no name. A pattern is tried at a run of digits of one of its
// lengths. The number must then pass its shape's check, or else stand beside the words that announce it.
var byDigits = []digitsRule{
	{shape: card, runs: []int{4, 14, 15, 16}, pattern: re(`^(?:` + issuers + `(?:\d{12}|(?:[ +-]\d{4}){3})|3[47]\d\d[ +-]?\d{6}[ +-]?\d{5}|3[068]\d\d[ +-]?\d{6}[ +-]?\d{4})\b`)},
	{shape: card, runs: []int{4, 19}, pattern: re(`^` + longIssuers + `(?:\d{15}|(?:[ +-]\d{4}){3}[ +-]\d{3})\b`)},
	{shape: card, runs: []int{4, 13}, pattern: re(`^(?:4\d{3}|` + maestro + `)(?:\d{9}|(?:[ +-]\d{3}){3}|[ +-]\d{4}[ +-]\d{4}[ +-]?\d)\b`)},
	{shape: card, runs: []int{12, 14, 15, 17, 18}, pattern: re(`^` + maestro + `\d+\b`)},
	{shape: ssn, runs: []int{3}, pattern: re(`^\d{3}-\d\d-\d{4}\b`)},
	{shape: ssn, runs: []int{9}, pattern: re(`^\d+\b`), hints: "SSN|ssn", before: re(`(?i)\bssn(?:[ +]is)?:?[ +]+$`)},
	{shape: cvv, runs: []int{3, 4}, pattern: re(`^\d+\b`), hints: "CV|cv", before: re(`(?i)\bcv[vc]2?(?:[ +]is)?:?[ +]+$`)},
	{shape: code, runs: []int{4, 5, 6, 7, 8}, pattern: re(`^\d+\b`), hints: "code|Code|CODE|OTP|otp|PIN|pin|password|log|sign|verify",
		before: re(`(?i)\b(?:(?:your|verification|security|login|sign-in|confirmation|authentication|one-time|2fa|access|reset)[ +]code|otp|pin|passcode|one-time[ +]password)(?:[ +]is)?:?(?:[\s+]|<\w+>)+$`),
		after:  re(`(?i)^[ +](?:is[ +]your[ +](?:[\w-]+[ +]){0,3}(?:code|otp|pin|passcode)|to[ +](?:(?:log|sign)[ +]?in|verify))\b`)},
}

// ibanLengths is how long an IBAN is in each country, so that one is found with no name.
const ibanLengths = `AD24 AE23 AL28 AT20 AZ28 BA20 BE16 BG22 BH22 BR29 BY28 CH21 CR22 CY28 CZ24 DE22 DK18 DO28 EE20 EG29 ES24 FI18 FO18 FR27 GB22
	GE22 GI23 GL18 GR27 GT28 HR21 HU28 IE22 IL23 IQ23 IS26 IT27 JO30 KW30 KZ20 LB28 LC32 LI21 LT20 LU20 LV21 MC27 MD24 ME22 MK19 MR27 MT31
	MU30 NL18 NO15 PK24 PL28 PS29 PT25 QA29 RO24 RS22 SA24 SC31 SE24 SI19 SK24 SM27 TN24 TR26 UA29 VA22 VG24 XK20`

// ByFlag lists the flags, and the programs, that take a password with no name to say so. Each part is a pattern.
var ByFlag = []struct{ Programs, Flag string }{
	{`mysql\w*|mariadb[\w-]*`, `-p`},
	{`redis-cli|valkey-cli|redis-benchmark`, `-a *`},
	{`redis-server|valkey-server`, `--(?:requirepass|masterauth) +`},
	{`mongo(?:sh|dump|restore|import|export)?|(?:docker|podman|registry) login`, `-p *`},
	{`sqlcmd|mosquitto_[ps]ub`, `-P *`},
}

// Words that bear on a name.
var (
	// qualifiers may follow the word that names a secret, as in passwordRepeat.
	qualifiers = words(`confirm confirmation confirmed repeat repeated again retype verify new old current previous value
		plain clear text raw string encrypted encoded base hex live test dev staging prod production primary secondary v`)
	// wrappers hold the very secret that their parent names, and descriptions say something about it.
	wrappers      = words("value values val plain plaintext raw current new old confirm confirmation repeat first second hash string")
	shapeWrappers = words("number no num code digits phrase")
	descriptions  = re(`(?i)(?:id|ids|name|type|address|arn|version|fingerprint)$`)
	// The value of a setting is named by its entry's name, which in a JSON Patch is a path.
	entryNames = words("name key k path setting option param property")
	valueNames = words("value val v")
	// After these endings, a file is named by its stem.
	plainEndings = re(`(?i)(?:\.(?:txt|text|dat|bak|old|orig))+$`)
	// A number after a harmless name passes its check by chance, or shows users what to type.
	harmless = re(`(?:(?:^|[^A-Za-z])(?:id|ID)|[a-z](?:Id|ID|Key|_key)|placeholder|example|(?i:barcode|gtin\d*|(?:\b|_)ean\d*|sku))s?\\?"?(?:[:=] ?\\?"?)?$`)
	// A login's value starts with a scheme, or is a list of parameters.
	loginName = re(`(?i)auth(?:entication|orization)?$`)
	// An ambiguousName has other meanings, as in "token": "ethereum", unless it is also an accessName.
	ambiguousName = re(`(?i)token$|^(?:secret|credentials?|authorization|authentication)$`)
	accessName    = re(`(?i)access|api|auth.*token|bearer|refresh|private|secret.*token`)
	// loginLink is the part of a URL's path which says that the link lets its holder in.
	loginLink = re(`[/_-](?:reset|recover|verify|confirm|activate|invite|magic)(?:[_-]?(?:password|email|account|link))?[/?]`)
	// samlSecret is what proves a SAML assertion, and whom it is about.
	samlSecret = re(`(?:SignatureValue|DigestValue|CipherValue|NameID|AttributeValue)(?:\s[^<>]*)?>([^<>]+)</|\s(?:ID|SessionIndex)="([^"]+)"`)
)

// Words that bear on a value.
var (
	// commonWords make up default passwords, and the wrong ones that people try.
	commonWords = words(`a access admin administrator an api app auth bad change changeme correct database db default demo dev
		development dummy example expired fake guest incorrect invalid key local localhost me mongo mongodb my mysql new no not old pass passwd
		password postgres postgresql production public redis root secret short some test testing the token unknown unset user valid weak wrong`)
	// noValues say that there is no secret, or what kind it is.
	noValues = words(`null nil none true false undefined yes required optional missing enabled disabled string basic bearer [redacted] redacted [filtered]`)
	// schemes are the first words of a credential that are kept. Any other may be part of the secret.
	schemes = words(`basic bearer digest token apikey api-key key oauth negotiate ntlm dpop jwt bot signature hmac sharedkey sharedkeylite aws aws4-hmac-sha256 ssws splunk`)
	// secretWord makes plain words a credential, as in "my-test-token", and bytes of an unknown protocol a login.
	secretWord = re(`(?i)token|secret|key|pass|bearer|basic`)
	loginWord  = re(`(?i)auth|log[io]n|pass|pwd|plain|ident|token|secret`)
	// coin is a token in the sense of a currency: its symbol, or its contract's address.
	coin = re(`^(?:[A-Z]{2,5}|0x[[:xdigit:]]{40})$`)
	// A label starts a token and says what kind it is, and hashParameters say how a hash was made. Apps read both.
	label          = re(`^(?:(?:[a-z]{2,10}[_-]){1,2}|AKIA|ASIA|AIza|\$[PHS]\$.)`)
	hashParameters = re(`^(?:rounds=|argon2|pbkdf2|bcrypt|scrypt|m=\d+,)[\w,=-]{0,16}$`)
	// A setting that is a path names where a credential is, and one that is a switch says whether there is one.
	pathOrSwitch = re(`^(?:\.{0,2}/|~/|(?i:true|false|yes|no|on|off|0|1)$)|\.(?:pem|key|json|txt|p12|jks)$`)
	// One key in 64 that is written in base64 starts like a path.
	base64Key = re(`^[[:alnum:]+/]{32,}={0,2}$`)
)
