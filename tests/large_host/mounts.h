/* Mounts that only the command sees. Call these after enter_private_mounts(). */
#pragma once

void cover_with_empty_directory(const char *directory);
void cover_with_file(const char *path, const char *replacement);
