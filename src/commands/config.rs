//! `crewline config`: shows and changes settings.

use crewline_protocol::ops::{GetConfig, SetConfig};
use crewline_protocol::{Key, Result, Setting, Source};

use crate::client::Client;
use crate::output::{BOLD, Cell, DIM, GOOD, Output, PLAIN, short_path};

/// Show or change settings
///
/// A change applies to the current folder's team, unless you give --global, and takes effect at
/// once. A hub's administrator names another owner's team with --team OWNER/NAME.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline config
  crewline config set maxHops 20 --global
  crewline config set turnTimeout 30m
  crewline config clear wakeUnrestricted")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// For every team that has no value of its own
    #[arg(long, global = true)]
    global: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show each setting, and where its value comes from
    Show,
    /// Give a setting a value
    Set {
        /// The setting, as `config show` lists it
        key: String,
        /// Its value. A length of time can have a unit, as in 30m
        value: String,
    },
    /// Remove a setting's value
    Clear {
        /// The setting, as `config show` lists it
        key: String,
    },
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    let global = Some(args.global);
    let (setting, value) = match args.action.unwrap_or(Action::Show) {
        Action::Show => (None, None),
        Action::Set { key, value } => (Some(key), Some(value)),
        Action::Clear { key } => (Some(key), None),
    };
    let (mut view, reply) = match setting.clone() {
        Some(setting) => client.call(SetConfig { setting, value, global }).await?,
        None => client.call(GetConfig { global }).await?,
    };
    let is_device_view = setting.is_none()
        && view.settings.len() < Key::ALL.len()
        && client.local.home.pairing().exists();
    output.show(&reply.output, || {
        view.settings.retain(|it| {
            setting.as_ref().is_none_or(|key| key.eq_ignore_ascii_case(it.key.as_str()))
        });
        let row = |Setting { key, value, source }: &Setting| {
            let source = match (source, &view.team) {
                (Source::Team, Some(team)) => Cell::new(GOOD, format!("team {team}")),
                (Source::Default, _) => Cell::new(DIM, source),
                _ => Cell::new(GOOD, source),
            };
            [
                Cell::new(BOLD, key),
                Cell::new(PLAIN, value.as_str().map_or(value.to_string(), str::to_owned)),
                source,
                Cell::new(DIM, key.meaning()),
            ]
        };
        output.table(
            ["SETTING", "VALUE", "FROM", "MEANING"],
            view.settings.iter().map(row).collect(),
        )?;
        if is_device_view {
            output.note("The other settings are the hub's. Run `crewline config` on its machine.");
        }
        if let Some(section) = &view.section {
            let path = short_path(&view.path);
            output
                .note(format_args!("This team's values are under [teams.{section:?}] in {path}."));
        }
        view.hint.iter().for_each(|hint| output.note(hint));
        for key in &view.ignored {
            output.note(format_args!(
                "`{key}` in {} is not a setting, and is ignored.",
                short_path(&view.path)
            ));
        }
        Ok(())
    })
}
