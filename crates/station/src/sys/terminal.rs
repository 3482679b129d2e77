//! Another program's terminal. The station inspects its settings, and never reads or writes data.

use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, ioctl_fionread, read};
use rustix::termios::{LocalModes, tcgetattr, tcgetpgrp};

pub trait Terminal: Send + Sync {
    /// Whether the terminal hands over whole lines. A program that draws its own input box turns
    /// this off.
    fn takes_lines(&self) -> bool;

    /// Whether the terminal takes lines without echoing them, as at a password prompt.
    fn hides_lines(&self) -> bool;

    /// Whether input is waiting, which the next program to read would get.
    fn has_unread_input(&self) -> bool;

    /// Whether a program is known to be blocked in reading the terminal.
    fn has_a_reader(&self) -> bool;
}

/// Opens the terminal at `path`, without making it this process's controlling terminal.
pub fn open(path: &Path) -> Option<Box<dyn Terminal>> {
    super::system().open_terminal(path)
}

/// A real terminal device.
pub(super) struct Device(OwnedFd);

impl Device {
    pub(super) fn open(path: &Path) -> Option<Self> {
        let flags = OFlags::RDONLY | OFlags::NOCTTY | OFlags::NONBLOCK | OFlags::CLOEXEC;
        rustix::fs::open(path, flags, Mode::empty()).ok().map(Self)
    }

    fn has(&self, mode: LocalModes) -> bool {
        tcgetattr(&self.0).is_ok_and(|modes| modes.local_modes.contains(mode))
    }
}

impl Terminal for Device {
    fn takes_lines(&self) -> bool {
        self.has(LocalModes::ICANON)
    }

    fn hides_lines(&self) -> bool {
        self.takes_lines() && !self.has(LocalModes::ECHO)
    }

    fn has_unread_input(&self) -> bool {
        ioctl_fionread(&self.0).is_ok_and(|bytes| bytes > 0)
    }

    /// Linux allows one reader at a time, and refuses a second even if it asks for no bytes.
    fn has_a_reader(&self) -> bool {
        // `tcgetpgrp` succeeds only on our own controlling terminal. Reading that one from the
        // background would stop this process.
        tcgetpgrp(&self.0).is_err() && read(&self.0, &mut [0_u8; 0][..]) == Err(Errno::AGAIN)
    }
}
