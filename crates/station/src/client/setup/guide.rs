//! The guide that tells a model how to use Crewline, and the skill that holds it.

use crewline_protocol::Result;

use super::Installer;
use super::plugin::GUIDE;
use crate::home::Home;
use crate::sys::files::{read_optional, split_mark};

const END_OF_FRONT_MATTER: &str = "\n---\n\n";

/// Returns the guide that this machine's hub serves, or else the built-in one.
pub fn guide(home: &Home) -> Result<String> {
    let path = if home.pairing().exists() { home.hub_skill() } else { home.skill() };
    let text = split_mark(&read_optional(&path)?.unwrap_or_default()).1.replace("\r\n", "\n");
    Ok(if text.trim().is_empty() { built_in().1.to_owned() } else { text })
}

/// Splits the built-in guide into its front matter and its body.
fn built_in() -> (&'static str, &'static str) {
    GUIDE.1.split_once(END_OF_FRONT_MATTER).unwrap_or(("", GUIDE.1))
}

impl Installer {
    /// Builds the skill file. Only its body may come from a hub, because front matter can grant
    /// tools and add hooks.
    pub(crate) fn skill(&self, name: &str) -> Result<String> {
        let front_matter = built_in().0.replacen("name: agents", &format!("name: {name}"), 1);
        Ok(format!("{front_matter}{END_OF_FRONT_MATTER}{}", guide(&self.home)?))
    }
}
