//! `crewline audit`: shows the audit log.

use crewline_protocol::Result;
use crewline_protocol::ops::{AuditEntry, ReadAudit};

use crate::client::Client;
use crate::output::{BAD, BOLD, Cell, DIM, Output, PLAIN, local_time};

/// Show what was done, or refused, with your authority
///
/// The hub's administrator sees every owner's entries.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline audit
  crewline audit -n 1000 --json")]
pub struct Args {
    /// How many of the newest entries
    #[arg(short = 'n', long, default_value_t = 50)]
    limit: u32,
    /// Only entries older than this one
    #[arg(long, value_name = "ID")]
    before: Option<String>,
}

pub async fn run(Args { limit, before }: Args, client: &Client, output: &Output) -> Result<()> {
    let (audit, reply) = client.call(ReadAudit { limit: Some(limit), before }).await?;
    output.show(&reply.output, || {
        let Some(oldest) = audit.entries.first() else {
            return output.print_if_terminal("The audit log is empty.");
        };
        output.table(
            ["TIME", "OWNER", "BY", "ACTION", "SUBJECT"],
            audit.entries.iter().map(row).collect(),
        )?;
        if audit.more {
            output.note(format_args!("Older: crewline audit --before {}", oldest.id));
        }
        Ok(())
    })
}

fn row(entry: &AuditEntry) -> [Cell; 5] {
    let action = match entry.refused {
        true => Cell::new(BAD, format!("{} (refused)", entry.action)),
        false => Cell::new(BOLD, &entry.action),
    };
    [
        Cell::new(DIM, local_time(entry.at)),
        Cell::new(PLAIN, &entry.owner),
        Cell::new(PLAIN, &entry.by),
        action,
        Cell::new(PLAIN, &entry.subject),
    ]
}
