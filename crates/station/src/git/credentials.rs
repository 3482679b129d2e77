//! Recognises files that look like credentials, so that they are not sent or committed by accident.
//!
//! This guards against mistakes, not against someone who hides a secret on purpose. Callers apply
//! it to uncommitted work, and name every file that they leave out.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use rustix::fs::{Mode, OFlags};

/// How much of a file is checked. This is the message size limit, so all sendable text is covered.
const MAX_READ_BYTES: u64 = crewline_protocol::limits::BODY_BYTES as u64;

/// Why a file looks like credentials. The text completes "because …" and never quotes the secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finding {
    Name,
    PrivateKey,
    Token,
    Password,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Name => "its name is that of a credentials file",
            Self::PrivateKey => "it seems to hold a private key",
            Self::Token => "it seems to hold an API key or access token",
            Self::Password => "it seems to hold a password or secret",
        })
    }
}

/// Checks the file at `path` by its name, and then by its first MiB. This call blocks.
///
/// Only a regular file can be a finding. A symlink is not followed, since Git stores only where it
/// points, so resolve the path first if the target's text is what will be sent.
pub fn check_file(path: &Path) -> Option<Finding> {
    if !path.symlink_metadata().ok()?.is_file() {
        return None;
    }
    check_name(path).or_else(|| check_text(path, &read_start(path)?))
}

fn read_start(path: &Path) -> Option<String> {
    // The flags keep this from blocking if the file has just been replaced by a pipe or a link.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty()).ok()?);
    let mut bytes = Vec::new();
    file.take(MAX_READ_BYTES).read_to_end(&mut bytes).ok()?;
    if bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff") {
        // Secrets are ASCII, which UTF-16 pads with zero bytes.
        bytes.retain(|&byte| byte != 0 && byte.is_ascii());
    }
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// Parts of a file name that mark it as a template or a public key, as in `.env.example`.
const HARMLESS_PARTS: &str =
    "example examples sample template tmpl tpl dist defaults schema pub j2 jinja";

/// Extensions of source code and prose. A file such as `secrets.rs` is not itself a secret.
const CODE_EXTENSIONS: &str = "c cc cjs cpp cs css dart ex exs go h hpp html java js jsx kt lua m md \
    mdx mjs php pl py rb rs rst scala sql svelte swift ts tsx vue zig";

const BACKUP_EXTENSIONS: &str = "bak backup old orig save swp swo copy";

const SECRET_NAMES: &str = "netrc _netrc pgpass htpasswd git-credentials pypirc s3cfg boto \
    vault-token dockercfg dev.vars flaskenv kubeconfig";

const SECRET_EXTENSIONS: &str =
    "env key p8 p12 pfx ppk jks keystore keytab kdbx tfstate kubeconfig secret secrets";

/// Names that mean credentials alone or with one of `DATA_EXTENSIONS`, as in `secrets.yaml`.
const SECRET_STEMS: &str = "credentials creds secret secrets";

const DATA_EXTENSIONS: &str = "json yaml yml toml ini cfg conf properties xml csv txt tfvars";

/// Checks a file's name, and that of its folder.
pub fn check_name(path: &Path) -> Option<Finding> {
    let name = path.file_name()?.to_string_lossy().to_ascii_lowercase();
    let name = name.trim_end_matches(['~', '#']).trim_start_matches('#');
    let mut parts = Vec::from_iter(name.split('.').filter(|part| !part.is_empty()));
    while parts.len() > 1 && parts.last().is_some_and(|last| is_in(BACKUP_EXTENSIONS, last)) {
        parts.pop();
    }
    let (first, last) = (*parts.first()?, *parts.last()?);
    if name.split(['.', '-', '_']).any(|part| is_in(HARMLESS_PARTS, part))
        || (parts.len() > 1 && is_in(CODE_EXTENSIONS, last))
    {
        return None;
    }
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    let is_data = parts.len() == 1 || is_in(DATA_EXTENSIONS, last);
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    let is_secret = starts_with_any(&[".env.", ".env-", ".env_"])
        || starts_with_any(&["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"])
        || is_in(SECRET_NAMES, &parts.join("."))
        || (is_in(SECRET_EXTENSIONS, last) && name.contains('.'))
        || (is_data && is_in(SECRET_STEMS, first))
        || (last == "json" && first.starts_with("client_secret"))
        || matches!(
            (folder.to_str(), name),
            (Some(".kube"), "config")
                | (Some(".docker"), "config.json")
                | (Some(".codex" | ".composer"), "auth.json")
                | (Some(".gnupg" | ".secrets"), _)
        );
    is_secret.then_some(Finding::Name)
}

/// Checks text that belongs to the file at `path`, in time proportional to its length.
pub fn check_text(path: &Path, text: &str) -> Option<Finding> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_code = is_in(CODE_EXTENSIONS, &extension);
    if has_private_key(text) {
        Some(Finding::PrivateKey)
    } else if text.split(|c| !is_word_char(c) && c != '.').any(is_token) {
        Some(Finding::Token)
    } else if has_url_password(text) || text.lines().any(|line| assigns_secret(line, is_code)) {
        Some(Finding::Password)
    } else {
        None
    }
}

/// Whether `text` has a PEM private key. Base64 must follow the header, since code that parses keys
/// contains the header too.
fn has_private_key(text: &str) -> bool {
    let has_body = |after: &str| {
        let body = after.split("-----").next().unwrap_or_default();
        let mut runs = body.split(|c: char| !c.is_ascii_alphanumeric() && !"+/".contains(c));
        runs.any(|run| run.len() >= 40 && looks_random(run))
    };
    ["PRIVATE KEY-----", "PRIVATE KEY BLOCK-----"].iter().any(|header| {
        text.match_indices(header).any(|(at, _)| {
            let label = text[..at].rsplit("-----").next().unwrap_or_default();
            label.starts_with("BEGIN") && has_body(&text[at + header.len()..])
        })
    })
}

/// The prefixes of well-known services' keys. `sk-` covers OpenAI, Anthropic and similar APIs.
const TOKEN_PREFIXES: &str = "sk- sk_live_ rk_live_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ \
    glpat- xoxb- xoxp- xoxa- xapp- AIza ya29. GOCSPX- npm_ pypi- hf_ gsk_ xai- dop_v1_ shpat_ SG. \
    hvs. AGE-SECRET-KEY-";

fn is_token(word: &str) -> bool {
    let word = word.trim_end_matches('.');
    if word.len() < 20 {
        return false;
    }
    let is_aws_key = word.len() == 20
        && (word.starts_with("AKIA") || word.starts_with("ASIA"))
        && word.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
    let is_ours = word.split_once('_').is_some_and(|(kind, code)| {
        is_in("crew device invite", kind)
            && code.len() == 48
            && code.bytes().all(|byte| byte.is_ascii_hexdigit())
    });
    let has_prefix = || {
        let mut rests = TOKEN_PREFIXES.split(' ').filter_map(|prefix| word.strip_prefix(prefix));
        rests.any(|rest| rest.len() >= 20 && looks_random(rest))
    };
    (is_aws_key || is_ours || has_prefix()) && !is_placeholder(word)
}

/// Finds `scheme://user:password@host`, unless the host is only for development or for examples.
fn has_url_password(text: &str) -> bool {
    text.split("://").skip(1).any(|rest| {
        let authority = rest.split(|c: char| c.is_whitespace() || "/\"'`".contains(c)).next();
        let Some((user, host)) = authority.and_then(|it| it.rsplit_once('@')) else { return false };
        let host = host.split(':').next().unwrap_or_default();
        let is_real_host = host.contains('.') && !host.starts_with("127.") && !is_placeholder(host);
        is_real_host && user.split_once(':').is_some_and(|(_, password)| is_password(password))
    })
}

/// Suffixes of secret settings' names, in lower case and without punctuation.
const SECRET_SETTINGS: &str = "password passwd passphrase secret token apikey accesskey secretkey \
    privatekey authkey encryptionkey masterkey signingkey accountkey secretkeybase clientkeydata";

/// Finds `NAME=value` or `name: value`, where both the name and the value look like a secret's.
///
/// Source code has many such lines in tests and expressions, so in code the value must be a long
/// random literal.
fn assigns_secret(line: &str, is_code: bool) -> bool {
    let pieces = || line.split(['=', ':']).filter(|piece| !piece.is_empty());
    pieces().zip(pieces().skip(1)).any(|(before, after)| {
        let before = before.trim_end_matches([' ', '\t', '"', '\'', ']']);
        let name = before.rsplit(|c| !is_word_char(c)).next().unwrap_or_default();
        // These suffixes suggest a secret only in upper case, as in an environment variable.
        let is_a_secret_variable = ["_KEY", "_PASS", "_PWD"].iter().any(|it| name.ends_with(it));
        let name = name.replace(['_', '-'], "").to_ascii_lowercase();
        if !is_a_secret_variable && !SECRET_SETTINGS.split(' ').any(|ending| name.ends_with(ending))
        {
            return false;
        }
        let after = after.trim_start_matches([' ', '\t', '>']);
        let literal = after.strip_prefix(['"', '\'']);
        let mut words = literal.unwrap_or(after).split([' ', '\t', '"', '\'', ',', ';']);
        let value = words.next().unwrap_or_default();
        is_password(value)
            && (!is_code || (literal.is_some() && value.len() >= 20 && looks_random(value)))
    })
}

/// Whether `value` could be a real password, and not a word, a number, a path or a variable.
fn is_password(value: &str) -> bool {
    value.len() >= 8
        && value.contains(|c: char| c.is_ascii_alphabetic())
        && (value.contains(|c: char| c.is_ascii_digit()) || looks_random(value))
        && !value.starts_with(['$', '%', '/', '.', '~', '^'])
        && !value.contains(['{', '<', '(', '['])
        && !is_placeholder(value)
}

fn is_placeholder(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    let marks = "example placeholder changeme change-me change_me your dummy redacted xxxx ****";
    marks.split(' ').any(|mark| value.contains(mark))
}

/// Whether `text` looks generated. Unlike words and names, generated text switches often between
/// digits, upper case and lower case.
fn looks_random(text: &str) -> bool {
    let switches = |part: &str| {
        let pairs = part.as_bytes().windows(2);
        pairs
            .filter(|pair| {
                pair[0].is_ascii_digit() != pair[1].is_ascii_digit()
                    || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase())
            })
            .count()
    };
    let parts = || text.split(|c: char| !c.is_ascii_alphanumeric());
    let has_long_code = parts().any(|part| {
        part.len() >= 20
            && part.contains(|c: char| c.is_ascii_digit())
            && part.contains(|c: char| c.is_ascii_alphabetic())
    });
    has_long_code || parts().map(switches).sum::<usize>() >= (text.len() / 4).max(4)
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry == word)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Made-up key material. Cases splice it in at `RANDOM`, so that no scanner flags this file.
    const RANDOM: &str = "q7Zk2Lw9Xb4Tn8Vc1Rd6Hs3Jm5Pf0GyAe7Ui2Oo9Kx4";

    fn check(name: &str, text: &str) -> Option<Finding> {
        check_text(Path::new(name), &text.replace("RANDOM", RANDOM))
    }

    #[test]
    fn credential_files_are_recognised_by_name() {
        let names = ".env .ENV api/.env.local .env.production .env-prod prod.env .env~ .env.bak \
            .env.swp id_rsa id_ed25519_work .netrc .pgpass .git-credentials .aws/credentials \
            .credentials.json secrets.yaml secrets.prod.toml tls/server.key cert.p12 .dev.vars \
            terraform.tfstate terraform.tfstate.backup client_secret_123.json .kube/config";
        for name in names.split(' ') {
            assert_eq!(check_name(Path::new(name)), Some(Finding::Name), "{name}");
        }
    }

    #[test]
    fn template_and_source_file_names_are_not_flagged() {
        let names = ".env.example .env.local.sample example.env .env.template .env.dist env key \
            .env.d.ts id_rsa.pub src/credentials.rs secrets.py docs/secrets.md env.json config \
            secrets.example.yaml .envrc .npmrc ca.pem keyboard.json .environment backup";
        for name in names.split(' ') {
            assert_eq!(check_name(Path::new(name)), None, "{name}");
        }
    }

    #[test]
    fn secrets_are_recognised_by_content() {
        let aws_key = format!("id,{}{}", "AKIA", "Q7ZK2LW9XB4TN8VC");
        for (name, text, finding) in [
            ("deploy", "-----BEGIN OPENSSH PRIVATE KEY-----\r\nRANDOM\r\n", Finding::PrivateKey),
            ("sa.json", r#"{"k":"-----BEGIN PRIVATE KEY-----\nRANDOM\n"}"#, Finding::PrivateKey),
            ("notes.md", "The key is sk-ant-api03-RANDOM.", Finding::Token),
            (".env.example", "GITHUB=ghp_RANDOM", Finding::Token),
            ("mcp.json", &format!("Bearer crew_{}", "0a1b2c".repeat(8)), Finding::Token),
            ("keys.csv", &aws_key, Finding::Token),
            (".npmrc", "//registry.npmjs.org/:_authToken=RANDOM", Finding::Password),
            (".envrc", "\u{feff}export DB_PASSWORD='hunter2hunter2'\r\n", Finding::Password),
            (".envrc", "export GATEWAY_KEY=RANDOM", Finding::Password),
            (".envrc", "export DB_PASS=Tr0ub4dor3xyz", Finding::Password),
            ("local.json", r#"{"a":1,"apiKey": "RANDOM"}"#, Finding::Password),
            ("local_settings.py", "SECRET_KEY = 'RANDOM'", Finding::Password),
            ("db.yml", "url: postgres://app:RANDOM@db.acme.io:5432/app", Finding::Password),
        ] {
            assert_eq!(check(name, text), Some(finding), "{name}");
        }
    }

    #[test]
    fn placeholders_and_ordinary_code_are_not_flagged() {
        for (name, text) in [
            ("pem.rs", r#"const HEADER: &str = "-----BEGIN PRIVATE KEY-----";"#),
            ("ca.pem", "-----BEGIN CERTIFICATE-----\nRANDOM\n-----END CERTIFICATE-----"),
            (".env.example", "OPENAI_API_KEY=sk-your-key-goes-here-123456\nDB_PASSWORD=\n"),
            (".env.example", "TOKEN=ghp_xxxxxxxxxxxxxxxxxxxxxxxx1\nSECRET=changeme123"),
            ("aws.md", "AKIAIOSFODNN7EXAMPLE"),
            ("ci.yml", "token: ${{ secrets.TOKEN2 }}\nPOSTGRES_PASSWORD: postgres"),
            ("compose.yml", "url: postgres://app:password123@localhost/app\nmax_token: 10000000"),
            ("login.test.ts", "const password = 'password123'; const token = sha256Of(input2);"),
            ("style.css", ".sk-folding-cube-container-large-2 { color: red }"),
            ("package-lock.json", r#""integrity": "sha512-RANDOM", "jsonwebtoken": "^9.0.2-rc1""#),
            ("run.sh", "npm_config_registry_for_this_build=1 TOKEN=$(cat token2.txt) make"),
        ] {
            assert_eq!(check(name, text), None, "{text}");
        }
    }

    #[test]
    fn only_the_start_of_a_regular_file_is_read() {
        let folder = tempfile::tempdir().unwrap();
        let check_bytes = |name: &str, bytes: &[u8]| {
            fs::write(folder.path().join(name), bytes).unwrap();
            check_file(&folder.path().join(name))
        };
        let secret = format!("\nghp_{RANDOM}\n");
        let utf16 = "\u{feff}".encode_utf16().chain(secret.encode_utf16());
        let utf16 = Vec::from_iter(utf16.flat_map(u16::to_le_bytes));
        let late = " ".repeat(MAX_READ_BYTES as usize) + &secret;
        assert_eq!(check_bytes("plain", secret.as_bytes()), Some(Finding::Token));
        assert_eq!(check_bytes("utf16", &utf16), Some(Finding::Token));
        assert_eq!(check_bytes("late", late.as_bytes()), None);

        std::os::unix::fs::symlink("plain", folder.path().join(".env")).unwrap();
        fs::create_dir(folder.path().join("secrets")).unwrap();
        for name in [".env", "secrets", "missing.key"] {
            assert_eq!(check_file(&folder.path().join(name)), None, "{name}");
        }
    }
}
