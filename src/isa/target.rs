//! The generations that we compile for.

/// A GPU generation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Target {
    /// Ivy Bridge, Gen7.
    #[default]
    Ivb,
    /// Haswell, Gen7.5.
    Hsw,
    /// Broadwell, Gen8.
    Bdw,
    /// Skylake, Gen9.
    Skl,
    /// Kaby Lake and Coffee Lake: Skylake's code under another header.
    Kbl,
}
