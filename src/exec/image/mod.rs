//! Images: their shapes, and reading and writing their texels.
//!
//! A colour is four dwords: floats, or integers if the image's format is an integer one.

mod format;
mod sampler;

pub use format::{ChannelOrder, ChannelType};
pub use sampler::{Addressing, Filter, Sampler};

use super::memory::{Accessor, Memory, SurfaceId, Value};
use crate::ir::ImageFact;
use format::{ALPHA, cl_enum};
use sampler::Taps;

/// Beignet folds a 1D buffer image into rows of this many texels (`ocl_image.cl`).
const BUFFER_ROW: i32 = 8192;

cl_enum! {
    ImageType {
        Plane "2d" 0x10f1,
        Volume "3d" 0x10f2,
        PlaneArray "2d_array" 0x10f3,
        Line "1d" 0x10f4,
        LineArray "1d_array" 0x10f5,
        Buffer "1d_buffer" 0x10f6,
    }
}

impl ImageType {
    /// The keys by which a launch gives the width, height and depth, for those that the type has.
    pub fn size_keys(self) -> [Option<&'static str>; 3] {
        let has_height = matches!(self, Self::Plane | Self::PlaneArray | Self::Volume);
        let depth = match self {
            Self::Volume => Some("image_depth"),
            Self::LineArray | Self::PlaneArray => Some("image_array_size"),
            _ => None,
        };
        [
            Some("image_width"),
            has_height.then_some("image_height"),
            depth,
        ]
    }
}

/// An image's size and format. Texels are packed, x varying fastest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    pub ty: ImageType,
    pub width: u32,
    pub height: u32,
    /// The depth of a 3D image or the size of an array, and otherwise 1.
    pub depth: u32,
    pub order: ChannelOrder,
    pub channel_type: ChannelType,
}

impl ImageShape {
    pub fn texel_size(&self) -> u32 {
        self.channel_type.bytes() * self.order.channels().len() as u32
    }

    /// The bytes of all the texels.
    pub fn size(&self) -> u64 {
        [self.width, self.height, self.depth]
            .into_iter()
            .fold(self.texel_size().into(), |size: u64, n| {
                size.saturating_mul(n.into())
            })
    }

    pub fn fact(&self, fact: ImageFact) -> u32 {
        match fact {
            ImageFact::Width => self.width,
            ImageFact::Height => self.height,
            ImageFact::Depth => self.depth,
            ImageFact::ChannelType => self.channel_type as u32,
            ImageFact::ChannelOrder => self.order as u32,
        }
    }
}

/// An image that is bound to a binding table index.
#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub surface: SurfaceId,
    pub shape: ImageShape,
}

impl Image {
    /// How many coordinates an access uses. It ignores the rest.
    pub fn coordinate_count(&self) -> usize {
        match self.shape.ty {
            ImageType::Line => 1,
            ImageType::Plane | ImageType::LineArray | ImageType::Buffer => 2,
            ImageType::Volume | ImageType::PlaneArray => 3,
        }
    }

    /// The texel at `coordinates`, or the border colour outside the image. An array's layer is
    /// clamped, as the sampler's `ld` message does.
    pub fn fetch(&self, memory: &mut Memory, coordinates: [i32; 3], by: Accessor) -> [Value; 4] {
        let [x, y, mut z] = self.position(coordinates);
        if self.shape.ty != ImageType::Volume {
            z = z.clamp(0, self.shape.depth as i32 - 1);
        }
        self.texel(memory, [x, y, z], by)
    }

    /// The colour at `coordinates`. An integer image is never blended.
    pub fn sample(
        &self,
        memory: &mut Memory,
        sampler: Sampler,
        [u, v, w]: [f32; 3],
        by: Accessor,
    ) -> [Value; 4] {
        let shape = &self.shape;
        let filter = match shape.channel_type.is_integer() {
            true => Filter::Nearest,
            false => sampler.filter,
        };
        let axis = |coordinate, size| sampler.taps(coordinate, size, filter);
        let layer = |coordinate: f32| Taps {
            texels: [(coordinate.round_ties_even() as i32).clamp(0, shape.depth as i32 - 1); 2],
            weight: 0.0,
        };
        let (x, none) = (axis(u, shape.width), Taps::default());
        let taps = match shape.ty {
            ImageType::Buffer => return self.fetch(memory, [u as i32, v as i32, 0], by),
            ImageType::Line => [x, none, none],
            ImageType::LineArray => [x, none, layer(v)],
            ImageType::Plane => [x, axis(v, shape.height), none],
            ImageType::PlaneArray => [x, axis(v, shape.height), layer(w)],
            ImageType::Volume => [x, axis(v, shape.height), axis(w, shape.depth)],
        };
        if taps.iter().all(|taps| taps.weight == 0.0) {
            return self.texel(memory, taps.map(|taps| taps.texels[0]), by);
        }
        self.blend(memory, taps, by)
    }

    fn blend(&self, memory: &mut Memory, taps: [Taps; 3], by: Accessor) -> [Value; 4] {
        let mut sums = [Value::defined(0); 4];
        for corner in 0..8 {
            let mut position = [0; 3];
            let mut weight = 1.0;
            for (axis, taps) in taps.iter().enumerate() {
                let side = corner >> axis & 1;
                position[axis] = taps.texels[side];
                weight *= [1.0 - taps.weight, taps.weight][side];
            }
            if weight == 0.0 {
                continue;
            }
            for (sum, part) in sums.iter_mut().zip(self.texel(memory, position, by)) {
                let float = |value: Value| f32::from_bits(value.bits as u32);
                let total = float(*sum) + weight * float(part);
                *sum = Value::derived(total.to_bits().into(), 4, &[*sum, part]);
            }
        }
        sums
    }

    /// Stores `colour` at `coordinates`. A write outside the image is dropped.
    pub fn write(
        &self,
        memory: &mut Memory,
        coordinates: [i32; 3],
        colour: [Value; 4],
        by: Accessor,
    ) {
        let Some(start) = self.offset(self.position(coordinates)) else {
            return;
        };
        let (order, ty) = (self.shape.order, self.shape.channel_type);
        for (channel, components) in (0..).zip(order.channels()) {
            let source = colour[components[0]];
            let mut bits = source.bits as u32;
            if order.is_srgb(components[0]) {
                bits = format::linear_to_srgb(bits);
            }
            let stored = Value::derived(ty.encode(bits).into(), ty.bytes(), &[source]);
            memory.store(
                self.surface,
                start + channel * ty.bytes(),
                ty.bytes(),
                stored,
                by,
            );
        }
    }

    /// The offset of byte `x` of row `y` for a media block write, if it is inside the image.
    pub fn block_write_offset(&self, x: i32, y: i32) -> Option<u32> {
        let pitch = self.shape.width * self.shape.texel_size();
        ((x as u32) < pitch && (y as u32) < self.shape.height).then(|| y as u32 * pitch + x as u32)
    }

    /// The offset of byte `x` of row `y` for a media block read, which repeats the edge texels.
    pub fn block_read_offset(&self, x: i32, y: i32) -> u32 {
        let size = self.shape.texel_size() as i32;
        let column = x.div_euclid(size).clamp(0, self.shape.width as i32 - 1);
        let row = y.clamp(0, self.shape.height as i32 - 1);
        ((row * self.shape.width as i32 + column) * size + x.rem_euclid(size)) as u32
    }

    /// Column, row and slice of the texel that integer coordinates name.
    fn position(&self, [u, v, w]: [i32; 3]) -> [i32; 3] {
        match self.shape.ty {
            ImageType::Line => [u, 0, 0],
            ImageType::Buffer => [v.saturating_mul(BUFFER_ROW).saturating_add(u), 0, 0],
            ImageType::LineArray => [u, 0, v],
            ImageType::Plane => [u, v, 0],
            ImageType::PlaneArray | ImageType::Volume => [u, v, w],
        }
    }

    fn offset(&self, position: [i32; 3]) -> Option<u32> {
        let shape = &self.shape;
        let [x, y, z] = position.map(|coordinate| coordinate as u32);
        (x < shape.width && y < shape.height && z < shape.depth)
            .then(|| ((z * shape.height + y) * shape.width + x) * shape.texel_size())
    }

    fn texel(&self, memory: &mut Memory, position: [i32; 3], by: Accessor) -> [Value; 4] {
        let (order, ty) = (self.shape.order, self.shape.channel_type);
        let start = self.offset(position);
        let mut colour = [Value::defined(0); 4];
        colour[ALPHA].bits = ty.one().into();
        for (channel, components) in (0..).zip(order.channels()) {
            let stored = start.map_or(Value::defined(0), |start| {
                memory.load(self.surface, start + channel * ty.bytes(), ty.bytes(), by)
            });
            let mut bits = ty.decode(stored.bits as u32);
            if order.is_srgb(components[0]) {
                bits = format::srgb_to_linear(bits);
            }
            for &component in *components {
                colour[component] = Value::derived(bits.into(), 4, &[stored]);
            }
        }
        colour
    }
}
