//! The user's files and variables that a sandboxed command must not see.

use std::path::{Path, PathBuf};

use crate::sys::process::{Vars, var};

/// Paths in the home folder that hold credentials, separated by commas.
const ALWAYS: &str = ".ssh,.gnupg,.aws,.azure,.kube,.docker,.netrc,.pgpass,.git-credentials,.pypirc,\
    .vault-token,.password-store,.terraform.d,.cargo/credentials,.cargo/credentials.toml,\
    .gem/credentials,.composer/auth.json,.cache/huggingface/token,.local/share/keyrings,.mozilla,\
    .bash_history,.zsh_history,.local/share/fish/fish_history,.env,.envrc,Library/Keychains,\
    Library/Cookies,Library/Application Support/Google,Library/Application Support/Firefox";
/// The same, in the folder of settings.
const IN_CONFIG: &str = "gcloud,gh,glab-cli,hub,op,rclone,git/credentials,containers/auth.json,github-copilot,google-chrome,chromium";
/// Settings that a build may need, such as a registry's address. Each is hidden if it may have a secret.
const IF_SECRET: &str = ".npmrc,.yarnrc,.yarnrc.yml,.bunfig.toml,.cargo/config.toml,.pip/pip.conf,\
    .config/pip/pip.conf,.config/uv/uv.toml,.config/pypoetry/auth.toml,.config/go/env,.m2/settings.xml,\
    .gradle/gradle.properties,.gitconfig,.bashrc,.bash_profile,.profile,.zshrc,.zshenv,.zprofile,\
    .config/fish/config.fish";
/// Variables that name a file or folder of credentials.
const NAMING_VARS: &str = "AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE CLOUDSDK_CONFIG \
    DOCKER_CONFIG GH_CONFIG_DIR GNUPGHOME GOOGLE_APPLICATION_CREDENTIALS KUBECONFIG NETRC";

/// The variables that find a toolchain, a registry or its certificate.
const KEPT_VARS: &str = "PATH HOME USER LOGNAME LANG LC_ALL TZ CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN \
    JAVA_HOME GOROOT GOPATH GOMODCACHE GOPROXY PYENV_ROOT PYENV_VERSION NVM_DIR VOLTA_HOME ASDF_DATA_DIR \
    MISE_DATA_DIR SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE \
    GIT_SSL_CAINFO CARGO_HTTP_CAINFO PIP_CERT PIP_INDEX_URL UV_DEFAULT_INDEX npm_config_registry \
    NPM_CONFIG_REGISTRY";

/// Lists the usual places of the user's credentials. Most of them do not exist.
pub fn credential_files(vars: &Vars) -> Vec<PathBuf> {
    let home = Path::new(var(vars, "HOME").unwrap_or("/"));
    let config = var(vars, "XDG_CONFIG_HOME").map_or(home.join(".config"), PathBuf::from);
    let mut files = Vec::from_iter(ALWAYS.split(',').map(|path| home.join(path)));
    files.extend(IN_CONFIG.split(',').map(|path| config.join(path)));
    files.extend(
        IF_SECRET.split(',').map(|path| home.join(path)).filter(|path| may_hold_a_secret(path)),
    );
    files.extend(
        NAMING_VARS
            .split_whitespace()
            .filter_map(|name| var(vars, name))
            .flat_map(std::env::split_paths),
    );
    files.extend(var(vars, "CARGO_HOME").map(|dir| Path::new(dir).join("credentials.toml")));
    files
}

fn may_hold_a_secret(path: &Path) -> bool {
    let text = String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).to_lowercase();
    ["auth", "token", "passw", "secret", "key"].iter().any(|sign| text.contains(sign))
        || has_a_login(&text)
}

/// Whether `text` has a URL with a user or a password.
fn has_a_login(text: &str) -> bool {
    let mut hosts =
        text.split("://").skip(1).filter_map(|rest| rest.split(['/', '\n', ' ']).next());
    hosts.any(|host| host.contains('@'))
}

/// Returns the few of the caller's variables that a sandboxed command gets.
pub fn plain_vars(caller: &Vars) -> Vars {
    let kept = KEPT_VARS.split_whitespace().filter_map(|name| caller.get_key_value(name));
    kept.filter(|(_, value)| !has_a_login(value))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}
