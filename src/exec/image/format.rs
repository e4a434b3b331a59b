//! Texel formats, and the conversions of the OpenCL 1.2 specification, section 8.3.

use half::f16;

/// Declares an enumeration with OpenCL's name and `CL_*` number for each variant.
macro_rules! cl_enum {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $text:literal $number:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($variant = $number,)* }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant,)*];

            /// How a launch spells it.
            pub fn name(self) -> &'static str {
                match self { $($name::$variant => $text,)* }
            }
        }
    };
}
pub(super) use cl_enum;

cl_enum! {
    /// Which channels a texel stores.
    ChannelOrder {
        R "R" 0x10b0,
        A "A" 0x10b1,
        Rg "RG" 0x10b2,
        Ra "RA" 0x10b3,
        Rgba "RGBA" 0x10b5,
        Bgra "BGRA" 0x10b6,
        Argb "ARGB" 0x10b7,
        Intensity "INTENSITY" 0x10b8,
        Luminance "LUMINANCE" 0x10b9,
        Srgba "sRGBA" 0x10c1,
        Sbgra "sBGRA" 0x10c2,
    }
}

cl_enum! {
    /// How a channel is stored.
    ChannelType {
        Snorm8 "SNORM_INT8" 0x10d0,
        Snorm16 "SNORM_INT16" 0x10d1,
        Unorm8 "UNORM_INT8" 0x10d2,
        Unorm16 "UNORM_INT16" 0x10d3,
        Signed8 "SIGNED_INT8" 0x10d7,
        Signed16 "SIGNED_INT16" 0x10d8,
        Signed32 "SIGNED_INT32" 0x10d9,
        Unsigned8 "UNSIGNED_INT8" 0x10da,
        Unsigned16 "UNSIGNED_INT16" 0x10db,
        Unsigned32 "UNSIGNED_INT32" 0x10dc,
        Half "HALF_FLOAT" 0x10dd,
        Float "FLOAT" 0x10de,
    }
}

/// The place of alpha in a colour.
pub const ALPHA: usize = 3;

impl ChannelOrder {
    /// For each stored channel, the components of a colour that read it. A write takes the first.
    pub fn channels(self) -> &'static [&'static [usize]] {
        match self {
            Self::R => &[&[0]],
            Self::A => &[&[3]],
            Self::Rg => &[&[0], &[1]],
            Self::Ra => &[&[0], &[3]],
            Self::Rgba | Self::Srgba => &[&[0], &[1], &[2], &[3]],
            Self::Bgra | Self::Sbgra => &[&[2], &[1], &[0], &[3]],
            Self::Argb => &[&[3], &[0], &[1], &[2]],
            Self::Intensity => &[&[0, 1, 2, 3]],
            Self::Luminance => &[&[0, 1, 2]],
        }
    }

    /// Whether `component` is stored on the sRGB curve.
    pub fn is_srgb(self, component: usize) -> bool {
        matches!(self, Self::Srgba | Self::Sbgra) && component != ALPHA
    }
}

impl ChannelType {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Snorm8 | Self::Unorm8 | Self::Signed8 | Self::Unsigned8 => 1,
            Self::Signed32 | Self::Unsigned32 | Self::Float => 4,
            _ => 2,
        }
    }

    /// Whether kernels see integers and not floats.
    pub fn is_integer(self) -> bool {
        (Self::Signed8 as u32..=Self::Unsigned32 as u32).contains(&(self as u32))
    }

    /// The number 1, as a kernel sees it.
    pub fn one(self) -> u32 {
        if self.is_integer() { 1 } else { 1f32.to_bits() }
    }

    /// What a kernel sees of a stored channel.
    pub fn decode(self, stored: u32) -> u32 {
        match self {
            Self::Snorm8 => (f32::from(stored as i8) / 127.0).max(-1.0).to_bits(),
            Self::Snorm16 => (f32::from(stored as i16) / 32767.0).max(-1.0).to_bits(),
            Self::Unorm8 => (stored as f32 / 255.0).to_bits(),
            Self::Unorm16 => (stored as f32 / 65535.0).to_bits(),
            Self::Signed8 => stored as i8 as u32,
            Self::Signed16 => stored as i16 as u32,
            Self::Half => f16::from_bits(stored as u16).to_f32().to_bits(),
            _ => stored,
        }
    }

    /// What is stored, in the low bytes, when a kernel writes `bits`.
    pub fn encode(self, bits: u32) -> u32 {
        let float = f32::from_bits(bits);
        let scaled = |lowest, scale: f32| (float.clamp(lowest, 1.0) * scale).round_ties_even();
        match self {
            Self::Snorm8 => scaled(-1.0, 127.0) as i32 as u32,
            Self::Snorm16 => scaled(-1.0, 32767.0) as i32 as u32,
            Self::Unorm8 => scaled(0.0, 255.0) as u32,
            Self::Unorm16 => scaled(0.0, 65535.0) as u32,
            Self::Signed8 => (bits as i32).clamp(-128, 127) as u32,
            Self::Signed16 => (bits as i32).clamp(-32768, 32767) as u32,
            Self::Unsigned8 => bits.min(255),
            Self::Unsigned16 => bits.min(65535),
            Self::Half => f16::from_f32(float).to_bits().into(),
            Self::Signed32 | Self::Unsigned32 | Self::Float => bits,
        }
    }
}

pub fn srgb_to_linear(bits: u32) -> u32 {
    let value = f32::from_bits(bits);
    if value <= 0.04045 {
        (value / 12.92).to_bits()
    } else {
        ((value + 0.055) / 1.055).powf(2.4).to_bits()
    }
}

pub fn linear_to_srgb(bits: u32) -> u32 {
    let value = f32::from_bits(bits);
    if value <= 0.003_130_8 {
        (value * 12.92).to_bits()
    } else {
        (1.055 * value.powf(1.0 / 2.4) - 0.055).to_bits()
    }
}
