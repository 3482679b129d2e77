//! Asking the package's registry whether there is a newer version. Nothing here installs one.

use std::time::Duration;

use crewline_protocol::ops::to_json;
use crewline_protocol::{Code, Error, Result, setting};
use crewline_station::clients;
use crewline_station::home::Home;
use crewline_station::sys::files::{read_optional, write_private};
use crewline_station::sys::version::is_newer;
use jiff::{SignedDuration, Timestamp};
use reqwest::{StatusCode, Url};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Label, Registry};
use crate::client::{http_client, root_cause};
use crate::output::Output;

const NAME: &str = "crewline";
const TIMEOUT: Duration = Duration::from_secs(10);
/// The largest response that is read. PyPI's lists every file of every version.
const MAX_BYTES: usize = 8 << 20;
const DAY: SignedDuration = SignedDuration::from_hours(24);
/// How often to see whether a check is due. A daily timer would not do, because timers pause while
/// a laptop sleeps.
const POLL_INTERVAL: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "lowercase")]
pub enum Finding {
    /// This binary was built from source, or its registry has no such package.
    Unpublished,
    Current {
        latest: String,
    },
    Available {
        latest: String,
        upgrade: String,
    },
}

impl Finding {
    pub fn describe(&self) -> String {
        let own = crate::version();
        match self {
            Self::Unpublished => {
                format!(
                    "Crewline {own} is unpublished: it came from no registry. To upgrade, build it again \
                     from newer source."
                )
            }
            Self::Current { .. } => format!("Crewline {own} is current."),
            Self::Available { latest, upgrade } => {
                format!(
                    "Crewline {latest} is available, and this is {own}. Upgrade it as you installed it, \
                     such as by `{upgrade}`, and run `crewline install`."
                )
            }
        }
    }
}

/// The registry and repository of a package that was built to be published.
fn publication() -> Option<(Registry, String)> {
    Label::own().and_then(|label| label.registry.zip(label.repository))
}

/// Asks the registry for the latest version. `mirror` replaces the registry's own address.
pub async fn check(mirror: Option<&str>) -> Result<Finding> {
    let Some((registry, repository)) = publication() else { return Ok(Finding::Unpublished) };
    let (default_base, path) = match registry {
        Registry::Npm => ("https://registry.npmjs.org", format!("{NAME}/latest")),
        Registry::Pypi => ("https://pypi.org", format!("pypi/{NAME}/json")),
    };
    let base = mirror.filter(|it| !it.is_empty()).unwrap_or(default_base).trim_end_matches('/');
    let url =
        Url::parse(&format!("{base}/{path}")).ok().filter(Url::has_host).ok_or_else(|| {
            Error::new(
                Code::InvalidInput,
                "the registry's address is not an http:// or https:// URL",
            )
        })?;
    match fetch(url).await? {
        Some(listing) => compare_listing(registry, &listing, &repository, crate::version()),
        None => Ok(Finding::Unpublished),
    }
}

async fn fetch(url: Url) -> Result<Option<Value>> {
    let place = url.origin().ascii_serialization();
    let failed = |cause: String| {
        Error::new(Code::RegistryUnreachable, format!("cannot ask {place}: {cause}"))
    };
    let broken = |cause: reqwest::Error| failed(root_cause(&cause.without_url()).to_string());
    let request = http_client(&url, None)?.get(url).timeout(TIMEOUT);
    let mut response = request.send().await.map_err(broken)?;
    match response.status() {
        StatusCode::OK => {}
        StatusCode::NOT_FOUND => return Ok(None),
        status => return Err(failed(format!("it answered {status}"))),
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(broken)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BYTES {
            return Err(failed(format!("its answer is over {MAX_BYTES} bytes")));
        }
    }
    serde_json::from_slice(&body).map_err(|_| failed("its answer is not JSON".into()))
}

/// Compares a registry's listing with this version. Anyone could have taken the package's name, so
/// the listing must name our repository, and only a valid version from it is ever shown.
fn compare_listing(
    registry: Registry,
    listing: &Value,
    repository: &str,
    own: &str,
) -> Result<Finding> {
    let (package, source) = match registry {
        Registry::Npm => (listing, listing["repository"].get("url").or(listing.get("repository"))),
        Registry::Pypi => (&listing["info"], listing["info"]["project_urls"].get("Repository")),
    };
    let is_ours = |source: &str| bare_url(source).eq_ignore_ascii_case(bare_url(repository));
    if package["name"] != NAME || !source.and_then(Value::as_str).is_some_and(is_ours) {
        let cause = format!("the registry's package is not `{NAME}` from {repository}");
        return Err(Error::new(Code::PackageMismatch, cause));
    }
    let latest = package["version"].as_str().and_then(|it| semver::Version::parse(it).ok());
    let Some(latest) = latest.filter(|it| it.pre.is_empty() && it.build.is_empty()) else {
        let cause = "the registry's latest version is not that of a release";
        return Err(Error::new(Code::PackageMismatch, cause));
    };
    let upgrade = match registry {
        Registry::Npm => format!("npm install -g {NAME}@{latest}"),
        Registry::Pypi => format!("pipx install --force {NAME}=={latest}"),
    };
    let latest = latest.to_string();
    Ok(match is_newer(&latest, own) {
        true => Finding::Available { latest, upgrade },
        false => Finding::Current { latest },
    })
}

/// Strips the prefix and suffix that npm adds to a repository's URL.
fn bare_url(address: &str) -> &str {
    address.trim_start_matches("git+").trim_end_matches('/').trim_end_matches(".git")
}

/// The latest daily check, which all of a home's supervisors share.
#[derive(Serialize, Deserialize)]
struct Checked {
    at: Timestamp,
    /// The version of the binary that made the check.
    version: String,
    /// `None` if the check failed.
    finding: Option<Finding>,
}

impl Checked {
    fn is_fresh(&self, version: &str, now: Timestamp) -> bool {
        self.version == version && now.duration_since(self.at).abs() < DAY
    }
}

/// Starts a background task that reports a newer version, at most once a day.
pub fn spawn_daily_check(home: Home, output: &Output) {
    if publication().is_none() {
        return;
    }
    let output = Output::new(output.json);
    tokio::spawn(async move {
        let mut last_reported = None;
        loop {
            // Errors are ignored so that a registry cannot disrupt this process. `update-check`
            // shows them.
            if let Ok(Some(Checked { at, finding: Some(finding), .. })) = daily_check(&home).await
                && let Finding::Available { latest, upgrade } = &finding
                && last_reported.replace(at) != Some(at)
            {
                match output.json {
                    true => output.json_note(
                        json!({ "event": "update_available", "latest": latest, "upgrade": upgrade }),
                    ),
                    false => output.progress(finding.describe()),
                }
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    });
}

async fn daily_check(home: &Home) -> Result<Option<Checked>> {
    if !clients::load_config(home)?.config.get(setting::UPDATE_CHECK, None) {
        return Ok(None);
    }
    let (at, version) = (Timestamp::now(), crate::version());
    let last = read_optional(&home.update_check())?.and_then(|it| serde_json::from_str(&it).ok());
    if let Some(last) = last.filter(|last: &Checked| last.is_fresh(version, at)) {
        return Ok(Some(last));
    }
    let finding = check(std::env::var(MIRROR_VAR).ok().as_deref()).await.ok();
    let checked = Checked { at, version: version.into(), finding };
    write_private(&home.update_check(), &format!("{}\n", to_json(&checked)))?;
    Ok(Some(checked))
}

pub const MIRROR_VAR: &str = "CREWLINE_REGISTRY";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn check_expires_after_a_day_or_an_upgrade() {
        let at = Timestamp::UNIX_EPOCH + 10 * DAY;
        let checked = Checked { at, version: "1.0.0".into(), finding: None };
        let is_fresh = |hours| checked.is_fresh("1.0.0", at + SignedDuration::from_hours(hours));
        assert_eq!([0, 23, 24, -24].map(is_fresh), [true, true, false, false]);
        assert!(!checked.is_fresh("1.1.0", at));
    }
}
