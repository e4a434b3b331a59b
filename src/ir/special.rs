//! The special registers, %0 to %40, which every function has.

use super::{Family, Reg};

macro_rules! specials {
    ($($variant:ident $name:literal $family:ident,)*) => {
        /// A special register. Its discriminant is its number.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Special { $($variant,)* }

        impl Special {
            pub const ALL: &[Special] = &[$(Special::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Special::$variant => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<Special> {
                match name { $($name => Some(Special::$variant),)* _ => None }
            }

            /// The family with 32-bit pointers; only `stack_pointer` grows with 64.
            pub fn family(self) -> Family {
                match self { $(Special::$variant => Family::$family,)* }
            }
        }
    };
}

specials! {
    LocalId0 "local_id_0" Dword,
    LocalId1 "local_id_1" Dword,
    LocalId2 "local_id_2" Dword,
    GroupId0 "group_id_0" Dword,
    GroupId1 "group_id_1" Dword,
    GroupId2 "group_id_2" Dword,
    NumGroups0 "num_groups_0" Dword,
    NumGroups1 "num_groups_1" Dword,
    NumGroups2 "num_groups_2" Dword,
    LocalSize0 "local_size_0" Dword,
    LocalSize1 "local_size_1" Dword,
    LocalSize2 "local_size_2" Dword,
    EnqueuedLocalSize0 "enqueued_local_size_0" Dword,
    EnqueuedLocalSize1 "enqueued_local_size_1" Dword,
    EnqueuedLocalSize2 "enqueued_local_size_2" Dword,
    GlobalSize0 "global_size_0" Dword,
    GlobalSize1 "global_size_1" Dword,
    GlobalSize2 "global_size_2" Dword,
    GlobalOffset0 "global_offset_0" Dword,
    GlobalOffset1 "global_offset_1" Dword,
    GlobalOffset2 "global_offset_2" Dword,
    StackPointer "stack_pointer" Dword,
    StackBuffer "stack_buffer" Qword,
    BlockIp "block_ip" Word,
    BarrierId "barrier_id" Dword,
    ThreadCount "thread_number" Dword,
    WorkDimension "work_dimension" Dword,
    Zero "zero" Dword,
    One "one" Dword,
    RetVal "retVal" Word,
    DwBlockIp "dwblockip" Dword,
    ProfilingBuffer "profiling_buffer_pointer" Qword,
    ProfilingTimestamps0 "profiling_timestamps0" Dword,
    ProfilingTimestamps1 "profiling_timestamps1" Dword,
    ProfilingTimestamps2 "profiling_timestamps2" Dword,
    ProfilingTimestamps3 "profiling_timestamps3" Dword,
    ProfilingTimestamps4 "profiling_timestamps4" Dword,
    ThreadId "threadid" Dword,
    ConstantStart "constant_addrspace_start" Qword,
    StackSize "stack_size" Qword,
    EnqueueBuffer "enqueue_buffer_pointer" Qword,
}

impl Special {
    pub const fn reg(self) -> Reg {
        Reg(self as u32)
    }

    pub fn differs_between_lanes(self) -> bool {
        use Special::*;
        matches!(
            self,
            LocalId0 | LocalId1 | LocalId2 | StackPointer | BlockIp | DwBlockIp
        )
    }

    /// Whether the runtime can put the value in the constant payload. The thread header holds the
    /// group and barrier ids, and the compiler makes the others.
    pub fn is_in_payload(self) -> bool {
        use Special::*;
        !matches!(
            self,
            GroupId0 | GroupId1 | GroupId2 | BarrierId | StackPointer | Zero | One | RetVal
        )
    }

    pub fn of(reg: Reg) -> Option<Special> {
        Special::ALL.get(reg.0 as usize).copied()
    }
}
