"""A Spack recipe. Untried: docs/installing.md says how to use it."""

from spack.package import conflicts, depends_on, extends, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Volproc(CMakePackage, CudaPackage):  # type: ignore[misc]
    """Flip, rotate, combine and convert large volumes on many GPUs."""

    license("MIT")
    version("0.2.0")

    variant("python", default=True, description="Add the Python package to Spack's Python")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("tomlplusplus@3:", type="build")
    depends_on("mpi")
    depends_on("hdf5@1.10.6: +mpi")
    depends_on("cuda@12:", when="+cuda")
    depends_on("c-blosc")
    depends_on("expat")
    depends_on("jansson")
    depends_on("libdeflate")
    depends_on("libpng")
    depends_on("libtiff@4.3: +lerc +lzma +webp")  # Spack leaves these codecs out by default.
    depends_on("lz4")
    depends_on("zstd")

    extends("python", when="+python")
    depends_on("python@3.11:", type=("build", "run"), when="+python")
    depends_on("py-numpy@1.24:", type="run", when="+python")

    conflicts("cuda_arch=none", when="+cuda", msg="name the GPUs, such as cuda_arch=80,90")

    def cmake_args(self) -> list[str]:
        args = [self.define_from_variant("VOLPROC_CUDA", "cuda")]
        if self.spec.satisfies("+cuda"):
            # Left to find nvcc, CMake would pass over one that fails, and build only for the CPU.
            args.append(self.define("CMAKE_CUDA_COMPILER", self.spec["cuda"].prefix.bin.nvcc))
            gpus = self.spec.variants["cuda_arch"].value
            args.append(self.define("CMAKE_CUDA_ARCHITECTURES", gpus))
        if self.spec.satisfies("+python"):
            args.append(self.define("VOLPROC_PYTHON_DIR", self.spec["python"].package.platlib))
        return args
