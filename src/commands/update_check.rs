//! `crewline update-check`: asks the registry for a newer version.

use crewline_protocol::Result;
use crewline_protocol::ops::to_json;

use crate::output::Output;
use crate::package::updates::{self, MIRROR_VAR};

/// See whether there is a newer version
///
/// It asks the registry that this Crewline came from, and installs nothing. A build from source
/// reports `unpublished`, and makes no request.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline update-check
  crewline update-check --json")]
pub struct Args {
    /// Ask this mirror of npm or PyPI
    #[arg(long, value_name = "URL", env = MIRROR_VAR, hide_env_values = true)]
    registry: Option<String>,
}

pub async fn run(args: Args, output: &Output) -> Result<()> {
    let finding = updates::check(args.registry.as_deref()).await?;
    let mut json = to_json(&finding);
    json["version"] = crate::version().into();
    output.show(json, || output.print(finding.describe()))
}
