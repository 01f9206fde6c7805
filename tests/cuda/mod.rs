//! As much of the CUDA driver API as it takes to run a kernel, and to ask what it loads. Any failure
//! fails the test.
// Each test file uses its own part of this.
#![allow(dead_code)]

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

use libloading::Library;

type Handle = *mut c_void;

/// Calls a driver function, given each argument with its C type.
macro_rules! call {
    ($gpu:expr, $name:ident($($value:expr => $type:ty),*)) => {{
        // SAFETY: the types are those of cuda.h, and every pointer outlives the call.
        let status = unsafe {
            let function = $gpu.driver.get::<unsafe extern "C" fn($($type),*) -> c_int>(stringify!($name));
            function.expect(stringify!($name))($($value),*)
        };
        assert_eq!(status, 0, "{} gave a CUDA error", stringify!($name));
    }};
}

const COMPUTE_CAPABILITY_MAJOR: c_int = 75;
const COMPUTE_CAPABILITY_MINOR: c_int = 76;
const MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: c_int = 97;
const FUNCTION_SHARED_SIZE_BYTES: c_int = 1;
const FUNCTION_NUM_REGS: c_int = 4;
const FUNCTION_MAX_DYNAMIC_SHARED_SIZE_BYTES: c_int = 8;

/// The first GPU, current on the thread that opened it.
pub struct Gpu {
    driver: Library,
    device: c_int,
}

/// Memory on the GPU. It lasts as long as the process.
pub struct Buffer {
    pub address: u64,
    bytes: usize,
}

impl Gpu {
    pub fn open() -> Gpu {
        // SAFETY: loading the driver has no preconditions.
        let driver = unsafe { Library::new("libcuda.so.1") }.expect("an NVIDIA driver");
        let mut gpu = Gpu { driver, device: 0 };
        let mut context: Handle = null_mut();
        call!(gpu, cuInit(0 => c_uint));
        call!(gpu, cuDeviceGet(&raw mut gpu.device => *mut c_int, 0 => c_int));
        call!(gpu, cuDevicePrimaryCtxRetain(&mut context => *mut Handle, gpu.device => c_int));
        call!(gpu, cuCtxSetCurrent(context => Handle));
        gpu
    }

    /// The target that has everything this chip can do, such as `sm_90a`.
    pub fn target(&self) -> String {
        let major = self.attribute(COMPUTE_CAPABILITY_MAJOR);
        let minor = self.attribute(COMPUTE_CAPABILITY_MINOR);
        format!("sm_{major}{minor}{}", if major >= 9 { "a" } else { "" })
    }

    fn attribute(&self, which: c_int) -> c_int {
        let mut value = 0;
        call!(self, cuDeviceGetAttribute(&mut value => *mut c_int, which => c_int, self.device => c_int));
        value
    }

    /// The CUDA release that the driver is for, such as `13.0`.
    pub fn driver_release(&self) -> String {
        let mut version = 0;
        call!(self, cuDriverGetVersion(&mut version => *mut c_int));
        format!("{}.{}", version / 1000, version % 1000 / 10)
    }

    fn try_load(&self, image: &[u8]) -> Result<Handle, c_int> {
        let mut module = null_mut();
        // SAFETY: the type is that of cuda.h, and both pointers outlive the call.
        let status = unsafe {
            type Load = unsafe extern "C" fn(*mut Handle, *const u8) -> c_int;
            self.driver.get::<Load>("cuModuleLoadData").unwrap()(&mut module, image.as_ptr())
        };
        if status == 0 { Ok(module) } else { Err(status) }
    }

    /// PTX has to end in a NUL.
    pub fn can_load(&self, image: &[u8]) -> bool {
        self.try_load(image).is_ok()
    }

    pub fn load(&self, image: &[u8]) -> Handle {
        self.try_load(image).expect("the driver loads it")
    }

    fn function(&self, module: Handle, kernel: &str) -> Handle {
        let (name, mut function) = (CString::new(kernel).unwrap(), null_mut());
        call!(self, cuModuleGetFunction(&mut function => *mut Handle, module => Handle, name.as_ptr() => *const c_char));
        function
    }

    /// A kernel's registers, its static shared memory, and how many of its blocks a multiprocessor
    /// holds once it has opted in to all the shared memory.
    pub fn occupancy(
        &self,
        module: Handle,
        kernel: &str,
        threads: u32,
        dynamic_shared: u32,
    ) -> (u32, u32, u32) {
        let function = self.function(module, kernel);
        let [registers, shared] = [FUNCTION_NUM_REGS, FUNCTION_SHARED_SIZE_BYTES].map(|which| {
            let mut value = 0;
            call!(self, cuFuncGetAttribute(&mut value => *mut c_int, which => c_int, function => Handle));
            value
        });
        let rest = self.attribute(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - shared;
        call!(self, cuFuncSetAttribute(function => Handle, FUNCTION_MAX_DYNAMIC_SHARED_SIZE_BYTES => c_int, rest => c_int));
        let mut blocks = 0;
        call!(self, cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &mut blocks => *mut c_int, function => Handle, threads as c_int => c_int, dynamic_shared as usize => usize
        ));
        (registers as u32, shared as u32, blocks as u32)
    }

    pub fn upload<T: Copy>(&self, values: &[T]) -> Buffer {
        let bytes = size_of_val(values);
        let mut address = 0;
        // The driver refuses to allocate nothing.
        call!(self, cuMemAlloc_v2(&mut address => *mut u64, bytes.max(1) => usize));
        call!(self, cuMemcpyHtoD_v2(address => u64, values.as_ptr() => *const T, bytes => usize));
        Buffer { address, bytes }
    }

    /// `T` must be a number type, so that any bits are a value.
    pub fn download<T: Copy + Default>(&self, buffer: &Buffer) -> Vec<T> {
        let mut values = vec![T::default(); buffer.bytes / size_of::<T>()];
        let bytes = size_of_val(values.as_slice());
        call!(self, cuMemcpyDtoH_v2(values.as_mut_ptr() => *mut T, buffer.address => u64, bytes => usize));
        values
    }

    /// Runs a kernel of a cubin as one block of 32 threads, and waits for it.
    ///
    /// A 32-bit parameter takes the low half of its argument.
    pub fn run_warp(&self, cubin: &[u8], kernel: &str, arguments: &[u64]) {
        let module = self.load(cubin);
        self.run(module, kernel, [1, 32], arguments);
        call!(self, cuModuleUnload(module => Handle));
    }

    /// The same for a loaded kernel, with any numbers of blocks and of threads in each.
    pub fn run(
        &self,
        module: Handle,
        kernel: &str,
        [blocks, threads]: [u32; 2],
        arguments: &[u64],
    ) {
        self.run_shaped(module, kernel, blocks, [threads, 1, 1], arguments);
    }

    /// The same with blocks of three dimensions.
    pub fn run_shaped(
        &self,
        module: Handle,
        kernel: &str,
        blocks: u32,
        [x, y, z]: [u32; 3],
        arguments: &[u64],
    ) {
        let pointers: Vec<*const u64> = arguments.iter().map(std::ptr::from_ref).collect();
        let function = self.function(module, kernel);
        call!(self, cuLaunchKernel(
            function => Handle,
            blocks => c_uint, 1 => c_uint, 1 => c_uint,
            x => c_uint, y => c_uint, z => c_uint,
            0 => c_uint, null_mut() => Handle,
            pointers.as_ptr() => *const *const u64, null_mut() => *mut Handle
        ));
        call!(self, cuCtxSynchronize());
    }
}
