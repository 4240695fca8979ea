// Makes readable the names that a JVM's agents give to methods: the class as a type descriptor, the method's
// name, and its descriptor. "Ljava/lang/String;indexOf([CI)I" becomes "java.lang.String.indexOf(char[],
// int)".
#pragma once

#include <stdbool.h>

struct buffer;

// Appends the readable name. Returns false, and appends nothing, for a name of any other form.
bool demangle_java(const char *name, struct buffer *out);
