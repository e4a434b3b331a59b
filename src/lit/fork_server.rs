//! Starts `gbe-opt` and `gbe-run` by forking a copy that has loaded already. Loading takes longer
//! than a typical test's work does, and each command still gets a process of its own.
//!
//! A server is the tool itself, run with [`FLAG`] and a socket as its standard input. It keeps one
//! child waiting there for a [`Request`]. The child answers with its id and goes on into the tool's
//! `main`, and the server then reports how it ended.

use std::ffi::{OsStr, OsString};
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use rustix::net::{self, RecvAncillaryMessage, SendAncillaryMessage};
use rustix::process::{self, Pid, WaitId, WaitIdOptions, WaitOptions};

use super::process::SearchPath;

const FLAG: &str = "--fork-server";
const TOOLS: [&str; 2] = ["gbe-opt", "gbe-run"];

/// The kinds of reply, which carry a process id and a wait status.
const STARTED: i32 = 0x6762_6501;
const ENDED: i32 = 0x6762_6502;

static IDLE: Mutex<Vec<Server>> = Mutex::new(Vec::new());

/// A command whose environment is the runner's own, with `tools` as `PATH`.
pub(super) struct Request<'a> {
    pub program: &'a Path,
    pub arguments: &'a [OsString],
    pub tools: &'a SearchPath,
    pub folder: &'a Path,
    /// Standard input, output and error.
    pub streams: [BorrowedFd<'a>; 3],
}

struct Server {
    program: PathBuf,
    socket: UnixStream,
    process: Child,
}

impl Server {
    fn start(request: &Request) -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        let process = Command::new(request.program)
            .arg(FLAG)
            .env("PATH", &request.tools.0)
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        Ok(Self {
            program: request.program.into(),
            socket,
            process,
        })
    }

    fn send(&mut self, request: &Request, group: i32) -> io::Result<()> {
        let first = [request.folder.as_os_str(), request.program.as_os_str()];
        let words = (first.into_iter()).chain(request.arguments.iter().map(OsString::as_os_str));
        let words = Vec::from_iter(words.map(OsStr::as_bytes));
        if words.iter().any(|word| word.contains(&0)) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let words = words.join(&0);
        let header = pack(group, words.len().try_into().map_err(io::Error::other)?);
        let message = [&header[..], &words].concat();

        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
        let mut rights = net::SendAncillaryBuffer::new(&mut space);
        rights.push(SendAncillaryMessage::ScmRights(&request.streams));
        let flags = net::SendFlags::from_bits_retain(libc::MSG_NOSIGNAL as u32);
        let sent = net::sendmsg(&self.socket, &[IoSlice::new(&message)], &mut rights, flags)?;
        self.socket.write_all(&message[sent..])
    }

    fn reply(&mut self, expected: i32, limit: Option<Duration>) -> io::Result<i32> {
        let mut bytes = [0; 8];
        self.socket.set_read_timeout(limit)?;
        self.socket.read_exact(&mut bytes)?;
        match unpack(bytes) {
            (kind, value) if kind == expected => Ok(value),
            _ => Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // It ends once its child has, which is either dead or waiting on the socket.
        let _ = self.socket.shutdown(std::net::Shutdown::Both);
        let _ = self.process.wait();
    }
}

fn pack(first: i32, second: i32) -> [u8; 8] {
    (u64::from(first as u32) << 32 | u64::from(second as u32)).to_ne_bytes()
}

fn unpack(bytes: [u8; 8]) -> (i32, i32) {
    let both = u64::from_ne_bytes(bytes);
    ((both >> 32) as i32, both as i32)
}

/// A running command. As with a child of our own, its id is not reused while this is held.
pub(super) struct Forked {
    pub id: i32,
    server: Option<Server>,
    status: Option<ExitStatus>,
}

impl Forked {
    /// Starts it in a process group, or in a new one for 0. `None` if it must be run the usual way.
    pub fn start(request: &Request, group: i32) -> Option<Self> {
        static OWN_PATH: LazyLock<io::Result<PathBuf>> = LazyLock::new(std::env::current_exe);
        let own_path = OWN_PATH.as_ref().ok()?;
        if !(TOOLS.iter()).any(|tool| own_path.with_file_name(tool) == request.program) {
            return None;
        }
        let idle = (IDLE.lock().ok()?)
            .extract_if(.., |server| server.program == request.program)
            .next();
        let mut server = idle.or_else(|| Server::start(request).ok())?;
        server.send(request, group).ok()?;
        Some(Self {
            id: server.reply(STARTED, None).ok()?,
            server: Some(server),
            status: None,
        })
    }

    /// `None` if the deadline came first.
    pub fn wait(&mut self, deadline: Option<Instant>) -> io::Result<Option<ExitStatus>> {
        if let (None, Some(server)) = (self.status, &mut self.server) {
            // A socket cannot be given a limit of zero.
            let left = |deadline: Instant| {
                (deadline.saturating_duration_since(Instant::now())).max(Duration::from_micros(1))
            };
            match server.reply(ENDED, deadline.map(left)) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                reply => self.status = Some(ExitStatus::from_raw(reply?)),
            }
        }
        Ok(self.status)
    }
}

impl Drop for Forked {
    fn drop(&mut self) {
        if let (Some(_), Ok(mut idle)) = (self.status, IDLE.lock()) {
            idle.extend(self.server.take());
        }
    }
}

/// Ends the servers, so that none outlives the runner.
pub(crate) fn stop_servers() {
    if let Ok(mut idle) = IDLE.lock() {
        idle.clear();
    }
}

/// The tool's arguments. In a server this returns only in the children, each with its request's.
/// It must be called before any thread is started.
pub(crate) fn arguments() -> Vec<OsString> {
    let arguments = Vec::from_iter(std::env::args_os());
    match &arguments[..] {
        [_, flag] if flag == FLAG => serve().unwrap_or_else(|_| std::process::exit(2)),
        _ => arguments,
    }
}

fn serve() -> io::Result<Vec<OsString>> {
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    // The first search asks the processor what it can do, which is slow in a virtual machine.
    std::hint::black_box(memchr::memchr(0, std::hint::black_box(FLAG.as_bytes())));
    let mut unreaped = None;
    loop {
        // SAFETY: the process has one thread, so the child finds no lock held.
        let child = match unsafe { libc::fork() } {
            -1 => return Err(io::Error::last_os_error()),
            id => Pid::from_raw(id),
        };
        let Some(child) = child else {
            return accept(socket);
        };
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let ended = process::waitid(WaitId::Pid(child), options)?;
        let status =
            ended.and_then(|it| (it.exit_status().map(|it| it << 8)).or(it.terminating_signal()));
        // A child stays a zombie until the next has ended, as others may still join its group.
        if let Some(previous) = unreaped.replace(child) {
            process::waitpid(Some(previous), WaitOptions::empty())?;
        }
        let status = status.ok_or(io::ErrorKind::InvalidData)?;
        if let Err(error) = socket.write_all(&pack(ENDED, status)) {
            process::waitpid(Some(child), WaitOptions::empty())?;
            return Err(error);
        }
    }
}

/// Makes this process the command of the next request, and returns its arguments.
fn accept(mut socket: UnixStream) -> io::Result<Vec<OsString>> {
    let mut header = [0; 8];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut rights = net::RecvAncillaryBuffer::new(&mut space);
    let into = &mut [IoSliceMut::new(&mut header)];
    net::recvmsg(&socket, into, &mut rights, net::RecvFlags::WAITALL)?;
    let Some(RecvAncillaryMessage::ScmRights(streams)) = rights.drain().next() else {
        return Err(io::ErrorKind::UnexpectedEof.into());
    };
    let (group, length) = unpack(header);
    let mut words = vec![0; length as usize];
    socket.read_exact(&mut words)?;
    let mut words = words.split(|&byte| byte == 0).map(OsStr::from_bytes);

    std::env::set_current_dir(words.next().unwrap_or_default())?;
    process::setpgid(None, Pid::from_raw(group))?;
    use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};
    let installs: [fn(OwnedFd) -> _; 3] = [dup2_stdin, dup2_stdout, dup2_stderr];
    for (install, stream) in installs.into_iter().zip(streams) {
        install(stream)?;
    }
    socket.write_all(&pack(STARTED, std::process::id() as i32))?;
    Ok(words.map(OsString::from).collect())
}
