# The search tool. libgit2 loads this library anyway, so it costs nothing at start-up.
LIBS += -lpcre2-8
