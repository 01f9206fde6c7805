//! The code objects in programs, libraries and bundles.

use super::{Input, Verifier, agrees};
use crate::error::{Error, Result};
use crate::inspect::{AmdImage, ImageKind, amd_images};
use crate::target::Config;
use crate::text::binary::{Binary, HEAD_BYTES};
use crate::text::some_of;
use indexmap::IndexSet;
use std::io::Read;
use std::path::Path;

fn holds_code_objects(path: &Path) -> bool {
    let mut head = Vec::new();
    // What is read from a pipe would be gone.
    let file = path.is_file().then(|| std::fs::File::open(path).ok());
    let _ = (file.flatten()).map(|file| file.take(HEAD_BYTES as u64).read_to_end(&mut head));
    use Binary::{Archive, Bundle, CompressedBundle, Host, OffloadBinary};
    let kind = Binary::of(&head);
    matches!(
        kind,
        Some(Host | Archive | Bundle | CompressedBundle | OffloadBinary)
    )
}

impl Verifier<'_> {
    /// The inputs in a file, each read as it is reached. For a program, library or bundle they are
    /// its code objects for the configs, or with no config all of them; it is an error if there
    /// are none. Any other file is one input.
    pub fn open(&self, path: &Path, configs: &[Config]) -> impl Iterator<Item = Result<Input>> {
        let images = holds_code_objects(path).then(|| amd_images(path));
        let (whole, mut images) = match images {
            Some(Ok(images)) => (None, Some(images)),
            Some(Err(error)) => (Some(Err(error)), None),
            None => (Some(Input::from_file(path)), None),
        };
        crate::text::note_read(path);
        let (name, targets) = (path.display().to_string(), self.prober.target_database());
        let (mut has_any, mut others) = (false, IndexSet::new());
        let members = std::iter::from_fn(move || {
            let mut is_wanted = |image: &AmdImage| {
                let own = targets.built_for(image.target());
                let is_wanted = configs.is_empty()
                    || own.is_ok_and(|own| configs.iter().any(|asked| agrees(&own, asked)));
                others.extend((!is_wanted).then(|| image.target().to_owned()));
                is_wanted
            };
            match (images.as_mut()?).find(|image| image.as_ref().map_or(true, &mut is_wanted)) {
                Some(image) => {
                    has_any = true;
                    Some(image.and_then(|image| member(&name, &image)))
                }
                None => {
                    images = None;
                    let why = match &Vec::from_iter(&others)[..] {
                        [] => "no AMD code".into(),
                        others => format!("no code for that target, only for {}", some_of(others)),
                    };
                    (!has_any).then(|| Err(Error::NoVerdict(format!("{name} has {why}"))))
                }
            }
        });
        whole.into_iter().chain(members)
    }
}

fn member(name: &str, image: &AmdImage) -> Result<Input> {
    if image.kind() != ImageKind::CodeObject {
        return Err(Error::NoVerdict(format!(
            "{}: its code for {} is not machine code yet; verify it once it is linked",
            image.place,
            image.target()
        )));
    }
    let mut input = Input::from_bytes(name, image.bytes()?);
    input.member = Some(image.place.clone());
    Ok(input)
}
