//! Sorting a caller's environment variables into settings, secrets and session state.
//!
//! A turn starts from all of its caller's variables, because an allowlist would miss some setting
//! that selects the account. When in doubt, a variable counts as a secret.

use std::path::Path;

use crate::sys::files::{read_optional, split_mark};
use crate::sys::process::Vars;

/// Variables that describe the caller's own process or terminal. Each client adds its own.
const SESSION: &str = "_ AGENT AI_AGENT BASH_FUNC_* DIRENV_* GIT_ASKPASS GIT_COMMON_DIR GIT_DIR \
    GIT_INDEX_FILE GIT_PREFIX GIT_WORK_TREE GPG_TTY LISTEN_* NOTIFY_SOCKET OLDPWD PWD SHLVL SSH_* \
    STY TMUX TMUX_PANE";

/// Variables that every program may need, whatever their values look like.
const BASIC: &str = "HOME PATH USER LOGNAME SHELL LANG LC_* TERM TZ TMPDIR XDG_* \
    DBUS_SESSION_BUS_ADDRESS HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy \
    all_proxy no_proxy SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE \
    CURL_CA_BUNDLE";

/// Name suffixes of settings that are not secret, even if they share a prefix with a provider's
/// key.
const SETTING_SUFFIXES: &str =
    "_ENDPOINT _LOCATION _MODEL _MS _PROFILE _PROJECT _REGION _TOKENS _URL";

/// Substrings that mark a name as secret. [`SECRET_WORDS`] do so only as whole words.
const SECRET_PARTS: &str =
    "CONNECTION COOKIE CRED DATABASE HEADER KEY PASS PRIVATE SECRET SIGNATURE TOKEN WEBHOOK";
const SECRET_WORDS: &str = "AUTH AUTHORIZATION BEARER DSN JWT OAUTH PAT PIN PW PWD SALT SEED SK";

const MAX_WORD_LEN: usize = 15;

/// Splits a list of names, each `NAME` or `PREFIX*`, at its spaces.
pub fn patterns(list: &str) -> Vec<String> {
    list.split_whitespace().map(str::to_owned).collect()
}

pub fn matches_any(patterns: impl IntoIterator<Item = impl AsRef<str>>, name: &str) -> bool {
    patterns.into_iter().any(|pattern| match pattern.as_ref().strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == pattern.as_ref(),
    })
}

/// The words of a setting that could name a variable, as in `$KEY`, `{env:KEY}` or
/// `env_key = "KEY"`.
pub fn named_in(text: &str) -> Vec<String> {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let is_a_name = |word: &&str| word.contains(|c: char| c.is_ascii_uppercase() || c == '_');
    words.filter(is_a_name).map(str::to_owned).collect()
}

/// The variables that are named in the scripts which a shell command runs.
pub fn named_in_command(command: &str, vars: &Vars) -> Vec<String> {
    const MAX_SCRIPT_BYTES: u64 = 64 << 10;
    let home = vars.get("HOME").map_or("", String::as_str);
    let script = |word: &str| {
        let path = word.trim_matches(['"', '\'']).replacen("$HOME", home, 1).replacen('~', home, 1);
        let size = std::fs::metadata(&path).ok().filter(|it| it.is_file())?.len();
        (size <= MAX_SCRIPT_BYTES).then(|| std::fs::read_to_string(&path).ok())?
    };
    command.split_whitespace().filter_map(script).flat_map(|text| named_in(&text)).collect()
}

/// Reads the variables of a `.env` file. One that cannot be read has none.
pub fn in_dotenv(path: &Path) -> Vars {
    let text = read_optional(path).ok().flatten().unwrap_or_default();
    split_mark(&text).1.lines().filter_map(assignment).collect()
}

/// Parses a line of a `.env` into a name and a value.
fn assignment(line: &str) -> Option<(String, String)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let value = value.trim();
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'' | '`')) => value[1..].split(quote).next(),
        _ => value.split('#').next().map(str::trim),
    };
    Some((name.trim().to_owned(), value?.to_owned())).filter(|(name, _)| !name.starts_with('#'))
}

pub fn is_session_state(name: &str) -> bool {
    matches_any(SESSION.split_whitespace(), name)
}

pub fn is_basic(name: &str) -> bool {
    matches_any(BASIC.split_whitespace(), name)
}

pub fn is_on(value: &str) -> bool {
    ["1", "true", "yes", "on"].contains(&value.to_lowercase().as_str())
}

/// Whether a variable is certainly no secret, even if a client's settings name it.
pub fn is_known_setting(name: &str, value: &str) -> bool {
    let has_setting_suffix = SETTING_SUFFIXES.split(' ').any(|ending| name.ends_with(ending));
    // An address can hold a password or a key.
    let path = value.split_once("://").and_then(|(_, rest)| rest.split_once('/'));
    let is_bare = !value.contains(['@', '?']) && path.is_none_or(|(_, path)| is_plain_text(path));
    is_boolean(value) || is_a_path(value) || (is_basic(name) || has_setting_suffix) && is_bare
}

/// Whether neither a variable's name nor its value suggests a secret.
pub fn looks_harmless(name: &str, value: &str) -> bool {
    let upper = name.to_uppercase();
    let is_named_like_a_secret = !upper.starts_with("GIT_CONFIG_KEY_")
        && (SECRET_PARTS.split(' ').any(|part| upper.contains(part))
            || upper.split('_').any(|word| SECRET_WORDS.split(' ').any(|it| it == word)));
    is_boolean(value) || !is_named_like_a_secret && (is_a_path(value) || is_plain_text(value))
}

fn is_plain_text(value: &str) -> bool {
    let is_a_word = |word: &str| {
        let is_all = |kind: fn(&u8) -> bool| word.bytes().all(|byte| kind(&byte));
        let is_one_kind = is_all(u8::is_ascii_alphabetic) || is_all(u8::is_ascii_digit);
        word.len() <= 4 || is_one_kind && word.len() <= MAX_WORD_LEN
    };
    !value.contains(['@', '?', '\n'])
        && !["pass", "secret", "token"].iter().any(|sign| value.to_lowercase().contains(sign))
        && value.split(|c: char| !c.is_alphanumeric()).all(is_a_word)
}

/// The variables for a command that needs no account, such as `--version`.
pub fn without_secrets(vars: &Vars) -> Vars {
    let mut vars = vars.clone();
    vars.retain(|name, value| {
        !name.starts_with("CREWLINE_") && (is_basic(name) || looks_harmless(name, value))
    });
    vars
}

fn is_boolean(value: &str) -> bool {
    ["", "0", "1", "false", "true"].contains(&value)
}

/// Whether a value is an absolute path. Base64 can start with a slash too, so the first folder must
/// exist.
fn is_a_path(value: &str) -> bool {
    let top = value.strip_prefix('/').and_then(|rest| rest.split(['/', ':']).next());
    top.is_some_and(|top| Path::new("/").join(top).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_settings_look_harmless() {
        for (name, value) in [
            ("AWS_PROFILE", "work"),
            ("AWS_REGION", "us-east-1"),
            ("VIRTUAL_ENV", "/usr/src/api/.venv-3f9a2c71d"),
            ("NODE_OPTIONS", "--max-old-space-size=4096"),
            ("GATEWAY", "https://llm.example.com/v1"),
            ("GIT_AUTHOR_NAME", "Ann Lee"),
            ("USE_TOKEN_CACHE", "1"),
        ] {
            assert!(looks_harmless(name, value), "{name}");
        }
    }

    #[test]
    fn secrets_are_detected_by_name_or_value() {
        for (name, value) in [
            ("DEPLOY_PASSWORD", "horse"),
            ("npm_config__authtoken", "abc"),
            ("CORP_LLM_PAT", "abc"),
            ("DATABASE_URL", "db"),
            ("REDIS", "redis://:horse@cache"),
            ("STRIPE", "sk_live_4eC39HqLyjWD"),
            ("HOOK", "https://hooks.example.com/T024BE7LD"),
            ("SIGNING", "/k3Jv9Qx7Lm2Zr8Tn/Wp4"),
            ("ODBC", "Server=db;Password=horse"),
            ("ANYTHING", "hunter2"),
        ] {
            assert!(!looks_harmless(name, value), "{name}");
        }
    }
}
