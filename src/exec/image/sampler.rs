//! Samplers, and how they pick texels along one axis (OpenCL 1.2 specification, section 8.2).

use super::format::cl_enum;

cl_enum! {
    /// What happens to a coordinate outside the image.
    Addressing {
        None "NONE" 0,
        ClampToEdge "CLAMP_TO_EDGE" 2,
        Clamp "CLAMP" 4,
        Repeat "REPEAT" 6,
        MirroredRepeat "MIRRORED_REPEAT" 8,
    }
}

cl_enum! {
    Filter {
        Nearest "NEAREST" 0x10,
        Linear "LINEAR" 0x20,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    pub normalized: bool,
    pub addressing: Addressing,
    pub filter: Filter,
}

/// Two texels along one axis, and the share of the second in the result.
#[derive(Clone, Copy, Default)]
pub(super) struct Taps {
    pub texels: [i32; 2],
    pub weight: f32,
}

impl Sampler {
    /// Reads the bits of a `sampler_t`.
    pub fn from_bits(bits: u32) -> Self {
        let addressing = Addressing::ALL
            .iter()
            .find(|&&mode| mode as u32 == bits & 0xe);
        Self {
            normalized: bits & 1 != 0,
            addressing: addressing.copied().unwrap_or(Addressing::None),
            filter: match bits & Filter::Linear as u32 {
                0 => Filter::Nearest,
                _ => Filter::Linear,
            },
        }
    }

    pub fn bits(self) -> u32 {
        u32::from(self.normalized) | self.addressing as u32 | self.filter as u32
    }

    pub(super) fn taps(self, coordinate: f32, size: u32, filter: Filter) -> Taps {
        let scale = if self.normalized { size as f32 } else { 1.0 };
        let centre = if filter == Filter::Linear { 0.5 } else { 0.0 };
        let position = coordinate * scale - centre;
        let first = position.floor();
        let blends = filter == Filter::Linear && position.is_finite();
        let texel = |step| self.address((first as i64).saturating_add(step), size.into());
        Taps {
            texels: [texel(0), texel(1)],
            weight: if blends { position - first } else { 0.0 },
        }
    }

    /// Brings `texel` into the image, or just outside it for the border colour.
    fn address(self, texel: i64, size: i64) -> i32 {
        (match self.addressing {
            Addressing::ClampToEdge => texel.clamp(0, size - 1),
            Addressing::Clamp => texel.clamp(-1, size),
            // Beignet programs "none" as repeat (`intel_gpgpu.c`).
            Addressing::None | Addressing::Repeat => texel.rem_euclid(size),
            Addressing::MirroredRepeat => {
                let phase = texel.rem_euclid(2 * size);
                phase.min(2 * size - 1 - phase)
            }
        }) as i32
    }
}
