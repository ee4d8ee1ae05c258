//! OpenGL and OpenGL ES.
