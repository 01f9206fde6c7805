//! Binds the functions of a shared library. Only a worker may load one.

use std::ffi::CString;

/// Declares a struct with a pointer to each function, and an `open` that fills it.
macro_rules! c_functions {
    ($visibility:vis struct $library:ident; $($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        $visibility struct $library {
            #[allow(dead_code, reason = "it keeps the pointers valid")]
            library: libloading::Library,
            $(pub $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl $library {
            fn open(path: &std::path::Path) -> Result<Self, String> {
                let describe = |error: libloading::Error| std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
                // SAFETY: each signature is that of the library's header, and `library` outlives the pointers.
                unsafe {
                    let library = libloading::Library::new(path).map_err(describe)?;
                    Ok(Self { $($name: *library.get(stringify!($name)).map_err(describe)?,)* library })
                }
            }
        }
    };
}
pub(crate) use c_functions;

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_default()
}
