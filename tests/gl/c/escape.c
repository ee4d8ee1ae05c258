// Preloaded into glxgears, which looks for events before each frame and ends only at a key.
#include <X11/Xlib.h>
#include <X11/keysym.h>

int XPending(Display *display) {
    static int frames;
    return ++frames > FRAMES;
}

int XNextEvent(Display *display, XEvent *event) {
    event->xkey = (XKeyEvent){.type = KeyPress, .display = display,
                              .keycode = XKeysymToKeycode(display, XK_Escape)};
    return 0;
}
