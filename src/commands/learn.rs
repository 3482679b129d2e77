//! `crewline learn`: prints the guide for models.

use crewline_protocol::Result;
use crewline_station::client::setup::guide::guide;
use crewline_station::home::Home;
use serde_json::json;

use crate::output::Output;

/// Print the guide that tells a model how to use Crewline
///
/// `install` gives it to each client as a skill. Any other agent can be given it from here.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline learn
  crewline learn >> AGENTS.md")]
pub struct Args {}

pub fn run(home: &Home, output: &Output) -> Result<()> {
    let guide = guide(home)?;
    output.show(json!({ "guide": guide }), || output.print(guide.trim_end()))
}
