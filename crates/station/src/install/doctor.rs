//! Checking a client's set-up without making a model request.
//!
//! An installed entry does not prove that the client uses it, so the checks report separately what
//! is installed and what has been seen working.

use std::path::Path;

use crewline_protocol::{ClientId, Code, Error};

use super::connection::is_in_repository;
use super::plan::loose_mode;
use super::{Action, Connected, Plan, windows};
use crate::client::Client;
use crate::client::checks::{Check, CheckContext};
use crate::client::setup::Installer;
use crate::clients::ClientNames;
use crate::clients::{self, config_dir, setup};
use crate::home::install_record::InstallRecord;
use crate::home::signs::{Sign, Signs};
use crate::sys::files::is_executable;
use crate::sys::platform::NOTIFIER;
use crate::sys::version::{NoVersion, is_newer, version_of};

impl Installer {
    /// Whether `install` or `connect` was run for a client, from this home or from a deleted home.
    pub fn was_set_up(&self, client: ClientId) -> bool {
        let is_recorded = |record: InstallRecord| record.all_dirs_of(client).next().is_some();
        // An unreadable record or entry counts as set up, so that the failure gets reported.
        InstallRecord::load(&self.home).map_or(true, is_recorded)
            || !matches!(self.connected(client), Ok(None))
            || self.plan_install(client).is_ok_and(|plan| plan.is_empty())
    }

    /// Warns of each open window whose own settings folder lacks Crewline.
    pub fn check_other_folders(&self, client: ClientId) -> Vec<Check> {
        let warning = |window: windows::OpenWindow| {
            let (pid, dir) = (window.pid, window.config_dir.display());
            let cause = format!("pid {pid} uses the settings in {dir}, which lack Crewline");
            let remedy = format!("Run `{}`, and restart it.", window.install_command);
            Check::warning("window", cause, remedy)
        };
        self.windows_left_out(client).into_iter().map(warning).collect()
    }

    pub async fn examine(&self, client: ClientId, cwd: &Path) -> Vec<Check> {
        let (profile, setup) =
            match clients::profile(client).and_then(|it| Ok((it, setup(client)?))) {
                Ok(found) => found,
                Err(error) => return vec![Check::of_error("entries", error)],
            };
        let mut checks = Vec::new();
        let has_windows = clients::window_rules(client).is_some();
        if has_windows {
            checks.extend(self.check_version(client).await);
        }
        match self.connected(client) {
            Ok(None) => {}
            Ok(Some(connected)) => {
                return [checks, vec![self.check_connected(&connected)]].concat();
            }
            Err(error) => return [checks, vec![Check::of_error("entries", error)]].concat(),
        }
        let plan = match self.plan_install(client) {
            Ok(plan) => plan,
            Err(error) => return [checks, vec![self.check_refusal(client, error)]].concat(),
        };
        let is_recorded = |it: InstallRecord| it.dirs_of(client).next().is_some();
        if !plan.is_empty() && !InstallRecord::load(&self.home).is_ok_and(is_recorded) {
            let remedy = format!("Run `crewline install {}`.", client.label());
            return [
                checks,
                vec![Check::failed("entries", "Crewline is not installed in it", remedy)],
            ]
            .concat();
        }
        checks.push(match plan.is_empty() && !is_executable(self.program.as_ref()) {
            true => Check::failed(
                "entries",
                format!("they name {}, which cannot be run", self.program),
                "Run `crewline install`.",
            ),
            false => check_entries(&plan),
        });
        if plan.is_empty() {
            let exam = CheckContext {
                client: profile,
                dir: &plan.dir,
                cwd,
                signs: Signs::of(&self.home),
                has_tmux: self.on_path("tmux").is_some(),
            };
            checks.extend(has_windows.then(|| check_signs(&exam)).into_iter().flatten());
            checks.extend((setup.examine)(&exam));
            checks.extend(check_submit_key(&exam));
            checks.extend(self.check_windows(client, &plan.dir));
        }
        checks
    }

    fn check_connected(&self, Connected { file, connection, program }: &Connected) -> Check {
        let (hub, place) = (&connection.hub, file.display());
        let fault = match program {
            Some(program) if !program.is_file() => {
                format!("{place} runs {}, which is not there", program.display())
            }
            None if is_in_repository(file) => format!("{place} holds a token, in a Git work tree"),
            None if loose_mode(file).is_some() => {
                format!("{place} holds a token, and other users can read it")
            }
            _ => return Check::ok("entries", format!("connected to {hub} in {place}")),
        };
        Check::failed("entries", fault, "Run `crewline connect` again.")
    }

    fn check_refusal(&self, client: ClientId, error: Error) -> Check {
        let dir = config_dir(client, &self.vars);
        let is_by_hand = error.code == Code::ForeignEntry
            && dir.is_ok_and(|dir| windows::has_own_entry(client, &dir));
        if !is_by_hand {
            return Check::of_error("entries", error);
        }
        let remedy = format!(
            "To have it checked and woken, remove it and run `crewline install {}`.",
            client.label()
        );
        Check::warning("entries", "its entry was written by hand, and is not checked", remedy)
    }

    /// Compares the client's version with the tested one, if there is one.
    pub async fn check_version(&self, client: ClientId) -> Option<Check> {
        let Client { tested_version, undocumented, .. } = clients::get(client)?;
        let (name, title, tested) = (client.label(), client.title(), (*tested_version)?);
        let Some(program) = self.on_path(name.as_str()) else {
            let remedy = format!("Install {title}, or add its folder to PATH.");
            return Some(Check::warning("version", format!("`{name}` is not on PATH"), remedy));
        };
        let (path, vars) = (program.clone(), self.vars.clone());
        let version = tokio::task::spawn_blocking(move || version_of(&path, &vars)).await;
        Some(match version.unwrap_or(Err(NoVersion::NotGiven)) {
            Err(why @ NoVersion::TooSlow) => {
                Check::warning("version", why.cause(&program), NoVersion::IF_TOO_SLOW)
            }
            Err(why) => {
                Check::failed("version", why.cause(&program), format!("Install {title} again."))
            }
            Ok(version) if is_newer(tested, &version) => {
                let cause =
                    format!("{version} is older than {tested}, which Crewline is tested with");
                Check::warning("version", cause, format!("Upgrade {title}."))
            }
            Ok(version) if is_newer(&version, tested) && !undocumented.is_empty() => {
                let features = undocumented.join("; ");
                Check::ok(
                    "version",
                    format!(
                        "{version} is newer than {tested}, which Crewline is tested with. These rest on undocumented interfaces: {features}"
                    ),
                )
            }
            Ok(version) => Check::ok("version", version),
        })
    }

    /// Warns of windows opened before the install, since a client reads its settings only at
    /// startup.
    fn check_windows(&self, client: ClientId, dir: &Path) -> Vec<Check> {
        let windows = self.open_windows(client).into_iter();
        let windows = windows.filter(|it| windows::predates_install(client, dir, &it.info));
        windows
            .map(|it| {
                format!("pid {} in {} was opened before the install", it.pid, it.cwd.display())
            })
            .map(|cause| Check::warning("window", cause, "Restart it."))
            .collect()
    }

    pub fn check_alerts(&self, notify: &str) -> Check {
        let set_it =
            "`crewline config set notify COMMAND --global` sends alerts to a command of yours.";
        match (notify, Signs::of(&self.home).failed_alert()) {
            ("", _) if self.on_path(NOTIFIER).is_none() => {
                let cause = format!("{NOTIFIER} is not installed, so no alert is shown");
                Check::warning("alerts", cause, format!("Install it. Or: {set_it}"))
            }
            (_, Some(cause)) => {
                let remedy = format!("{set_it} `crewline send human test` raises one.");
                Check::warning("alerts", format!("the latest alert was not shown: {cause}"), remedy)
            }
            ("", None) => Check::ok("alerts", format!("on the desktop, by {NOTIFIER}")),
            (_, None) => Check::ok("alerts", "by your `notify` command"),
        }
    }
}

fn check_entries(plan: &Plan) -> Check {
    if let Some(skipped) = plan.skipped.first() {
        let (path, reason) = (skipped.path.display(), &skipped.reason);
        return Check::failed(
            "entries",
            format!("{path} lacks this Crewline's entry, and {reason}"),
            format!("`crewline install {}` shows what to add by hand.", plan.client.label()),
        );
    }
    let remedy =
        format!("Run `crewline install {}`, and restart its windows.", plan.client.label());
    let faults = plan.changes.iter().map(|change| match change.action {
        Action::Create => format!("{} is missing", change.path.display()),
        _ => format!("{} lacks this Crewline's entry, or is out of date", change.path.display()),
    });
    match faults.collect::<Vec<_>>().as_slice() {
        [] => Check::ok("entries", format!("installed in {}", plan.dir.display())),
        [only] => Check::failed("entries", only, remedy),
        [first, rest @ ..] => {
            Check::failed("entries", format!("{first}, and {} more", rest.len()), remedy)
        }
    }
}

/// Warns if the user's key bindings keep Crewline from submitting what it types.
fn check_submit_key(exam: &CheckContext) -> Option<Check> {
    let rules = clients::window_rules(exam.client.id)?;
    let keys = (rules.submit_keys)(exam.dir)?;
    let cause = keys.choose().err()?;
    Some(match rules.needs_tmux {
        true => Check::failed(
            "keys",
            format!("{cause}, so an idle window is never woken"),
            keys.remedy(),
        ),
        false => {
            Check::warning("keys", format!("{cause}, so `tmux-poke` cannot wake it"), keys.remedy())
        }
    })
}

/// Whether the client has been seen to join, call a tool and take a wake.
fn check_signs(exam: &CheckContext) -> [Check; 3] {
    let name = exam.client.label;
    [
        exam.seen("joining", Sign::Window, format!("Open `{name}` in a repository.")),
        exam.seen("tools", Sign::Tool, format!("Tell {name} to list the agents in its team.")),
        exam.seen("wakes", Sign::Wake, format!("With it open, run `crewline talk {name} hello`.")),
    ]
}
