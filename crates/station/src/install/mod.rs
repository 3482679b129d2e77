//! Putting Crewline into clients' settings, and taking it out again.
//!
//! Each client's module says what its files should hold. A client's changes are planned before any
//! is made, so a dry run is the same plan, and a refusal leaves that client's files as they were.

mod connection;
mod guide;
mod json_entry;
pub(crate) mod json_list;
mod plan;
pub(crate) mod plugin;
mod read_only;
mod record;
pub(crate) mod servers;
pub(crate) mod simple;
pub(crate) mod toml_entry;
mod turn_vars;
pub(crate) mod windows;
pub(crate) mod yaml_entry;

use std::path::{Path, PathBuf};

use crewline_protocol::ops::{OpName, ToolSet};
use crewline_protocol::{ClientKind, Code, Error, Result};

pub(crate) use self::connection::is_in_repository;
pub use self::connection::{Connected, Connection, Transport, read_token};
pub use self::guide::guide;
pub use self::plan::{Action, Change, Plan, Skipped};
pub(crate) use self::plan::{Draft, Wanted, loose_mode};
pub(crate) use self::record::Record;
use self::servers::{AddedBy, Servers};
pub use self::turn_vars::turn_vars;
pub use self::windows::OpenWindow;
use crate::clients;
use crate::doctor::{Check, Examination};
use crate::files::read_optional;
use crate::process::{Info, Vars};
use crate::signs::Signs;
use crate::{Home, folder};

/// The clients that can be installed to.
pub const CLIENTS: [ClientKind; 10] = [
    ClientKind::ClaudeCode,
    ClientKind::Codex,
    ClientKind::Gemini,
    ClientKind::Opencode,
    ClientKind::OpenClaw,
    ClientKind::Hermes,
    ClientKind::Cursor,
    ClientKind::VsCode,
    ClientKind::Windsurf,
    ClientKind::Zcode,
];

/// The tools that a model may call without asking. None starts or stops an agent.
pub(crate) fn granted_tools() -> impl Iterator<Item = OpName> {
    let tools = OpName::tools(&[ToolSet::Core, ToolSet::Workers, ToolSet::Tasks]);
    tools.filter(|op| !matches!(op, OpName::SpawnAgent | OpName::StopAgent))
}

/// Whether all that Crewline knows of a client is from its documentation.
pub fn is_unverified(client: ClientKind) -> bool {
    use ClientKind::{Cursor, VsCode, Windsurf, Zcode};
    matches!(client, Cursor | VsCode | Windsurf | Zcode)
}

/// How Crewline is put into one client.
pub(crate) struct Setup {
    pub config_dir: fn(&Vars) -> Option<PathBuf>,
    /// The draft is without any entry that `connect` wrote.
    pub with_crewline: fn(&Path, &Installer, &Draft) -> Result<Vec<Wanted>>,
    pub without_crewline: fn(&Path, &Vars, WasMade) -> Result<Vec<Wanted>>,
    pub servers: Servers,
    /// A file that every install has, by whose time a window is known to be older.
    pub marker: Option<fn(&Path) -> PathBuf>,
    pub is_window: fn(&Info) -> bool,
    /// Without one the client's windows are any other program's, and its use is not followed.
    pub tested_version: Option<&'static str>,
    /// What `doctor` checks beyond what it does for every client.
    pub examine: fn(&Examination) -> Vec<Check>,
}

/// What a file says that is wholly Crewline's.
pub(crate) const SIGNATURE: &str = "Written by `crewline install`.";

/// Whether a file is Crewline's, if it is there.
pub(crate) fn is_signed(path: &Path) -> Result<Option<bool>> {
    Ok(read_optional(path)?.map(|text| text.contains(SIGNATURE)))
}

pub(crate) fn refuse_unsigned(path: &Path) -> Result<()> {
    if is_signed(path)? == Some(false) {
        let cause = format!("{} was not written by `install`", path.display());
        return Err(Error::new(Code::ForeignEntry, cause));
    }
    Ok(())
}

/// Says whether Crewline made a file. A relative path is from the client's folder.
pub(crate) type WasMade<'a> = &'a dyn Fn(&Path) -> bool;

pub(crate) fn setup(client: ClientKind) -> Result<&'static Setup> {
    Ok(match client {
        ClientKind::OpenClaw => &clients::openclaw::install::SETUP,
        ClientKind::Hermes => &clients::hermes::install::SETUP,
        ClientKind::Cursor => &clients::cursor::SETUP,
        ClientKind::VsCode => &clients::vscode::SETUP,
        ClientKind::Windsurf => &clients::windsurf::SETUP,
        ClientKind::Zcode => &clients::zcode::SETUP,
        _ => clients::facts(client).map(|facts| &facts.setup).ok_or_else(|| {
            Error::new(Code::UnknownClient, format!("{client} cannot be installed to"))
        })?,
    })
}

/// A variable that is set to something.
pub(crate) fn var<'a>(vars: &'a Vars, name: &str) -> Option<&'a str> {
    vars.get(name).map(String::as_str).filter(|value| !value.is_empty())
}

pub struct Installer {
    pub home: Home,
    /// The path by which clients are to run Crewline.
    pub program: String,
    /// The person's variables, which say where each client keeps its settings.
    pub vars: Vars,
}

impl Installer {
    /// Whether the client's program or its settings are on this machine.
    pub fn finds(&self, client: ClientKind) -> bool {
        has_settings(client, &self.vars) || self.on_path(client.label().as_str()).is_some()
    }

    /// The arguments with which a client is to run one of Crewline's commands.
    pub(crate) fn args(&self, command: &str) -> Vec<String> {
        let home = (!self.home.is_usual())
            .then(|| ["--home".into(), self.home.path().to_string_lossy().into()]);
        [command.to_owned()].into_iter().chain(home.into_iter().flatten()).collect()
    }

    pub(crate) fn on_path(&self, program: &str) -> Option<PathBuf> {
        crate::files::on_path(self.vars.get("PATH")?, program)
    }

    /// Takes the place of a connection, if the client has one.
    pub fn plan_install(&self, client: ClientKind) -> Result<Plan> {
        let (setup, dir) = (setup(client)?, config_dir(client, &self.vars)?);
        let (record, mut draft) = (Record::load(&self.home)?, Draft::default());
        for file in (setup.servers.files)(&dir, &self.vars) {
            let was_made = record.made(client, &dir, &file);
            setup.servers.take_out(&mut draft, &file, &[AddedBy::Connect], was_made)?;
        }
        draft.extend((setup.with_crewline)(&dir, self, &draft)?);
        draft.extend(connection::without_secrets(&self.secrets_of(client, &dir)));
        Plan::new(client, dir, draft, &record).map(Plan::keeping_the_old_if_incomplete)
    }

    /// A plan for where the client's settings are now, and for wherever else it was set up.
    pub fn plan_uninstall(&self, client: ClientKind) -> Result<Vec<Plan>> {
        let (setup, record) = (setup(client)?, Record::load(&self.home)?);
        let mut dirs = vec![config_dir(client, &self.vars)?];
        let elsewhere = record
            .all_dirs_of(client)
            .filter(|dir| folder::resolved(dir) != folder::resolved(&dirs[0]));
        dirs.extend(elsewhere.map(Path::to_owned).collect::<Vec<_>>());
        let mut plans = Vec::<Plan>::new();
        for dir in dirs {
            let mut draft = self.without_install(client, &dir, &record)?;
            let files = (setup.servers.files)(&dir, &self.vars).into_iter();
            for file in files.chain(record.server_files(client, &dir)) {
                let was_made = record.made(client, &dir, &file);
                setup.servers.take_out(&mut draft, &file, AddedBy::ALL, was_made)?;
            }
            draft.extend(
                self.all_secrets_of(client).flat_map(|it| connection::without_secrets(&it)),
            );
            let mut plan = Plan::new(client, dir, draft, &record)?;
            // A file outside the client's folder is found from each.
            let earlier = || plans.iter().flat_map(|plan| &plan.changes);
            plan.changes.retain(|change| earlier().all(|it| it.path != change.path));
            let earlier = || plans.iter().flat_map(|plan| &plan.skipped);
            plan.skipped.retain(|skipped| earlier().all(|it| it.path != skipped.path));
            plans.push(plan);
        }
        Ok(plans)
    }

    /// The client's files without what `install` adds, apart from an entry among its servers.
    fn without_install(&self, client: ClientKind, dir: &Path, record: &Record) -> Result<Draft> {
        let was_made = |file: &Path| record.made(client, dir, file);
        let mut draft = Draft::default();
        draft.extend((setup(client)?.without_crewline)(dir, &self.vars, &was_made)?);
        Ok(draft)
    }

    /// Carries out a plan to install or to connect. Changes that fail move to its `skipped`.
    pub fn install(&self, plan: &mut Plan) -> Result<()> {
        // Recorded first, so that an install which is cut short can still be undone.
        let mut record = Record::load(&self.home)?;
        record.add(plan);
        record.save(&self.home)?;
        if !plan.changes.is_empty() {
            Signs::of(&self.home).forget(plan.client);
        }
        plan.carry_out(&record);
        record.forget_restored_modes(plan);
        record.save(&self.home)
    }

    /// Carries out all the plans for one client. Changes that fail move to their `skipped`.
    pub fn uninstall(&self, client: ClientKind, plans: &mut [Plan]) -> Result<()> {
        let mut record = Record::load(&self.home)?;
        plans.iter_mut().for_each(|plan| plan.carry_out(&record));
        // The next `uninstall` needs the record to find what is left.
        if plans.iter().all(|plan| plan.skipped.is_empty()) {
            record.remove(client);
        }
        Signs::of(&self.home).forget(client);
        record.save(&self.home)
    }

    /// Lists the client's windows that use the settings that this installer changes.
    pub fn open_windows(&self, client: ClientKind) -> Vec<OpenWindow> {
        let ours = config_dir(client, &self.vars).ok();
        let mut windows = windows::open_windows(client, &self.vars);
        windows.retain(|window| Some(&window.config_dir) == ours.as_ref());
        windows
    }

    /// Lists the client's windows that use another settings folder, which lacks Crewline.
    pub fn windows_left_out(&self, client: ClientKind) -> Vec<OpenWindow> {
        let ours = config_dir(client, &self.vars).ok();
        let mut windows = windows::open_windows(client, &self.vars);
        windows.retain(|it| Some(&it.config_dir) != ours.as_ref() && it.lacks_crewline());
        windows
    }
}

pub(crate) fn config_dir(client: ClientKind, vars: &Vars) -> Result<PathBuf> {
    let dir = (setup(client)?.config_dir)(vars);
    dir.and_then(|dir| std::path::absolute(dir).ok()).ok_or_else(|| {
        Error::new(
            Code::FileError,
            format!("cannot tell where {} keeps its settings", client.title()),
        )
        .hint("Set HOME.")
    })
}

/// Whether the client has been set up by its user.
pub fn has_settings(client: ClientKind, vars: &Vars) -> bool {
    config_dir(client, vars).is_ok_and(|dir| dir.is_dir())
}
