//! Finds programs, and runs a pipeline's as one process group that can be ended as a whole.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::Instant;
use std::{env, io};

use wait_timeout::ChildExt;

use super::fork_server::{Forked, Request};

/// At most this many tests run at once.
pub(crate) const MAX_JOBS: usize = 1024;

/// The groups that are running, where a signal handler can read them. 0 marks a free slot.
static RUNNING: [AtomicI32; MAX_JOBS] = [const { AtomicI32::new(0) }; MAX_JOBS];

/// How many processes may have started that are not in [`RUNNING`] yet.
static STARTING: AtomicI32 = AtomicI32::new(0);

/// The signal that has been caught, or 0.
static SIGNAL: AtomicI32 = AtomicI32::new(0);

/// A value of `PATH`.
#[derive(Clone)]
pub(crate) struct SearchPath(pub(crate) OsString);

impl SearchPath {
    /// The folder of this program, so that its sibling tools are found, then `extra`, then `PATH`.
    pub(crate) fn with_own_folder(extra: &[PathBuf]) -> io::Result<Self> {
        let mut folders = Vec::from_iter(env::current_exe()?.parent().map(Path::to_owned));
        for folder in extra {
            folders.push(std::path::absolute(folder)?);
        }
        folders.extend(env::var_os("PATH").iter().flat_map(env::split_paths));
        env::join_paths(folders).map(Self).map_err(io::Error::other)
    }

    /// The file that a shell in `folder` would run for `program`.
    pub(super) fn find(&self, program: &OsStr, folder: &Path) -> Option<PathBuf> {
        if program.as_encoded_bytes().contains(&b'/') {
            return Some(folder.join(program));
        }
        let is_program = |path: &PathBuf| {
            (path.metadata()).is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        };
        let mut candidates = env::split_paths(&self.0).map(|it| folder.join(it).join(program));
        candidates.find(is_program)
    }
}

enum Process {
    Child(Child),
    Forked(Forked),
}

impl Process {
    fn id(&self) -> i32 {
        match self {
            Self::Child(child) => child.id() as i32,
            Self::Forked(forked) => forked.id,
        }
    }

    /// `None` if the deadline came first.
    fn wait(&mut self, deadline: Option<Instant>) -> io::Result<Option<ExitStatus>> {
        match (self, deadline) {
            (Self::Forked(forked), _) => forked.wait(deadline),
            (Self::Child(child), None) => child.wait().map(Some),
            (Self::Child(child), Some(deadline)) => {
                child.wait_timeout(deadline.saturating_duration_since(Instant::now()))
            }
        }
    }
}

/// The processes of one pipeline. Dropping it before they have all ended kills them.
#[derive(Default)]
pub(crate) struct Group {
    children: Vec<Process>,
    slot: Option<&'static AtomicI32>,
    has_ended: bool,
}

impl Group {
    fn id(&self) -> Option<i32> {
        self.children.first().map(Process::id)
    }

    pub fn spawn(&mut self, mut command: Command) -> io::Result<()> {
        self.add(|id| command.process_group(id).spawn().map(Process::Child))
    }

    /// Tells whether a fork server has started the command.
    pub(super) fn fork(&mut self, request: &Request) -> bool {
        let refused = || io::ErrorKind::Unsupported.into();
        let start = |id| (Forked::start(request, id).map(Process::Forked)).ok_or_else(refused);
        self.add(start).is_ok()
    }

    /// `start` is given the group's id, or 0 for the first process.
    fn add(&mut self, start: impl FnOnce(i32) -> io::Result<Process>) -> io::Result<()> {
        STARTING.fetch_add(1, SeqCst);
        let result = match SIGNAL.load(SeqCst) {
            0 => start(self.id().unwrap_or(0)).map(|child| self.hold(child)),
            _ => Err(io::ErrorKind::Interrupted.into()),
        };
        STARTING.fetch_sub(1, SeqCst);
        end_if_signalled();
        result
    }

    fn hold(&mut self, child: Process) {
        self.children.push(child);
        if let (None, Some(id)) = (self.slot, self.id()) {
            let is_claimed =
                |slot: &&AtomicI32| slot.compare_exchange(0, id, SeqCst, SeqCst).is_ok();
            self.slot = RUNNING.iter().find(is_claimed);
        }
    }

    /// The status of each process, or `None` if the deadline came first.
    pub fn wait(mut self, deadline: Option<Instant>) -> io::Result<Option<Vec<ExitStatus>>> {
        let mut statuses = Vec::new();
        // The leader is reaped last, so that no other process can be given the group's id.
        for child in self.children.iter_mut().rev() {
            let Some(status) = child.wait(deadline)? else {
                return Ok(None);
            };
            statuses.insert(0, status);
        }
        self.has_ended = true;
        Ok(Some(statuses))
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(id) = self.id().filter(|_| !self.has_ended) {
            kill_group(id);
            for child in &mut self.children {
                // One that has left the group must not be waited for for ever.
                if let Process::Child(child) = child {
                    let _ = child.kill();
                }
                let _ = child.wait(None);
            }
        }
        if let Some(slot) = self.slot {
            slot.store(0, SeqCst);
        }
    }
}

fn kill_group(id: i32) {
    // SAFETY: `killpg` only sends a signal.
    unsafe { libc::killpg(id, libc::SIGKILL) };
}

/// Makes a signal that ends this process end the running tests too. The terminal's Ctrl-C does not
/// reach them, as they are in groups of their own.
pub(crate) fn end_tests_on_signal() {
    extern "C" fn handle(signal: libc::c_int) {
        SIGNAL.store(signal, SeqCst);
        end_if_signalled();
    }
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGPIPE] {
        // SAFETY: the handler only uses atomics and sends signals.
        unsafe {
            if libc::signal(signal, handle as *const () as libc::sighandler_t) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

/// Acts on a caught signal, unless a process is being started: its starter calls this afterwards.
fn end_if_signalled() {
    let signal = SIGNAL.load(SeqCst);
    if signal == 0 || STARTING.load(SeqCst) > 0 {
        return;
    }
    let ids = RUNNING.iter().map(|slot| slot.load(SeqCst));
    ids.filter(|&id| id != 0).for_each(kill_group);
    // SAFETY: both functions may be called from a signal handler.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
