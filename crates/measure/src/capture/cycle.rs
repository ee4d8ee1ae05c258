//! Frames for programs that upload, compute and read back.

/// The state of one stream of work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cycle {
    /// The next submit starts a frame.
    #[default]
    Ready,
    Running,
    /// Results have been read, so the next upload is of another frame.
    Reset,
}

impl Cycle {
    /// For a copy from the host to the device, before its own submit.
    pub fn upload(&mut self) {
        if *self == Self::Reset {
            *self = Self::Ready;
        }
    }

    /// Returns whether a frame boundary comes before this submit.
    pub fn submit(&mut self) -> bool {
        let is_boundary = *self == Self::Ready;
        if is_boundary {
            *self = Self::Running;
        }
        is_boundary
    }

    /// For a copy from the device to the host, once it has finished.
    pub fn read_back(&mut self) {
        *self = Self::Reset;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_submit_and_an_upload_after_a_readback_start_frames() {
        let mut cycle = Cycle::default();
        let mut step = |letter: char| {
            (letter == 'u').then(|| cycle.upload());
            let is_boundary = cycle.submit();
            (letter == 'r').then(|| cycle.read_back());
            if is_boundary { letter.to_ascii_uppercase() } else { letter }
        };
        assert_eq!("cuucrrcuucrucu".chars().map(&mut step).collect::<String>(), "CuucrrcUucrUcu");
    }
}
