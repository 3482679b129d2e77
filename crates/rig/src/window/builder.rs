//! How a client is launched in a window.

use std::ffi::OsStr;
use std::path::Path;

use crate::client::{Client, claude, pi};
use crate::{Command, Window};

/// A client about to be opened.
#[must_use = "nothing starts until `open`"]
pub struct WindowBuilder<'w> {
    command: Command<'w>,
    client: Client,
}

impl<'w> WindowBuilder<'w> {
    pub(crate) fn new(command: Command<'w>, client: Client) -> Self {
        Self { command, client }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        Self { command: self.command.args(args), ..self }
    }

    pub fn env(self, key: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        Self { command: self.command.env(key, value), ..self }
    }

    pub fn cwd(self, folder: impl AsRef<Path>) -> Self {
        Self { command: self.command.cwd(folder), ..self }
    }

    /// Makes the window look to Crewline as if it were in a plain terminal. The test can still read its screen.
    pub fn outside_tmux(mut self) -> Self {
        self.command.hides_tmux = true;
        self
    }

    /// Starts the client and waits until it takes a prompt.
    #[track_caller]
    pub fn open(self) -> Window {
        let Self { mut command, client } = self;
        command.world.trust(client, &command.cwd);
        if client == Client::Claude {
            command = claude::default_to_manual(command);
        }
        if client == Client::Pi {
            let extension = pi::status_extension(&command.world.home());
            command = command.arg("--extension").arg(extension);
        }
        Window::client(&command, client)
    }
}
