// With teams.c, this stands in for any release of FAISS.
#include <cstdlib>
#include <string>

namespace faiss {
std::string get_version() {
    return std::getenv("FAISS_RELEASE");
}
} // namespace faiss
