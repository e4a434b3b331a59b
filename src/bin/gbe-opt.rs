#[global_allocator]
static ALLOCATOR: gbe::cli::Recycler = gbe::cli::Recycler;

fn main() -> std::process::ExitCode {
    gbe::cli::opt()
}
